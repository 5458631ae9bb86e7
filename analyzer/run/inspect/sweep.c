#include "run/inspect/sweep.h"

#include "run/inspect/pages.h"

#include <sys/param.h>

enum { WORD_BYTES = sizeof(uint64_t), LEAST_SLACK_BYTES = 32, CHUNK_ALIGNMENT = 16 };

/* Programs keep tags in the bits above an address. */
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

struct sweep {
    struct block_graph *graph;
    const struct blocks *blocks;
    const struct roots *roots;
    const struct region *region;
    bool uses_slack;
    size_t next_block, next_root; /* the first that may end after what has been swept */
};

/* glibc's arena points to the headers of free chunks, and such a header shares its first word with
 * the end of the block before it. */
static bool is_next_header(const struct live_block *block, uint64_t address)
{
    return address > block->start && address % CHUNK_ALIGNMENT == 0 &&
           address + WORD_BYTES >= block->start + block->bytes;
}

static void note_pointer(struct sweep *sweep, uint32_t from, uint32_t to, uint64_t address)
{
    const struct region *region = sweep->region;
    if (from != NO_BLOCK)
        block_graph_add(sweep->graph, from, to);
    else if (!region || !region->is_of_libc ||
             !is_next_header(&sweep->blocks->all.items[to], address))
        sweep->graph->is_rooted[to] = true;
}

static void take_word(struct sweep *sweep, uint32_t from, uint64_t word)
{
    uint32_t to = blocks_find(sweep->blocks, word & ADDRESS_MASK);
    if (to != NO_BLOCK)
        note_pointer(sweep, from, to, word & ADDRESS_MASK);
}

/* As in a packed struct. Small numbers read at a slant look like low addresses. */
static void take_unaligned_word(struct sweep *sweep, uint32_t from, uint64_t word)
{
    uint32_t to = blocks_search(sweep->blocks, word);
    if (to != NO_BLOCK && (word >> 32 || word == sweep->blocks->all.items[to].start))
        note_pointer(sweep, from, to, word);
}

/* Some bytes of the subject's, from content_visitor. */
struct content {
    uint64_t start, end;
    const uint8_t *bytes;
};

/* Takes the words that lie within an extent and end within the content. */
static void take_words(struct sweep *sweep, uint32_t from, struct extent extent,
                       const struct content *content)
{
    uint64_t first = MAX(extent.start, content->start - WORD_BYTES + 1);
    uint64_t end = MIN(extent.end, content->end), word = 0;
    uint64_t lowest = sweep->blocks->lowest, span = sweep->blocks->span;
    const uint8_t *bytes = content->bytes + (int64_t)(first - content->start);
    for (uint64_t at = first; at + WORD_BYTES <= end; at++, bytes++) {
        memcpy(&word, bytes, sizeof word);
        if (at % WORD_BYTES == 0)
            take_word(sweep, from, word);
        else if (word - lowest < span)
            take_unaligned_word(sweep, from, word);
    }
}

static void take_gap(struct sweep *sweep, struct extent gap, const struct content *content)
{
    const struct extent *roots = sweep->roots->extents.items;
    size_t count = sweep->roots->extents.count;
    while (sweep->next_root < count &&
           roots[sweep->next_root].end <= MAX(gap.start, content->start))
        sweep->next_root++;
    for (size_t i = sweep->next_root; i < count && roots[i].start < MIN(gap.end, content->end); i++)
        take_words(sweep, NO_BLOCK,
                   (struct extent){MAX(gap.start, roots[i].start), MIN(gap.end, roots[i].end)},
                   content);
}

/* A program that asks how much room a block has may use it all. Size classes are a quarter apart.
 */
static uint64_t room_end(const struct sweep *sweep, size_t index)
{
    const struct live_block *block = &sweep->blocks->all.items[index];
    uint64_t end = block->start + block->bytes;
    if (!sweep->uses_slack)
        return end;
    end += MAX(LEAST_SLACK_BYTES, block->bytes / 4);
    return index + 1 < sweep->blocks->all.count ? MIN(end, block[1].start) : end;
}

static void take_content(void *context, uint64_t address, const uint8_t *bytes, size_t count)
{
    struct sweep *sweep = context;
    const block_list *all = &sweep->blocks->all;
    struct content content = {address, address + count, bytes};
    while (sweep->next_block < all->count && room_end(sweep, sweep->next_block) <= address)
        sweep->next_block++;
    uint64_t gap_start = sweep->next_block ? room_end(sweep, sweep->next_block - 1) : 0;
    for (size_t i = sweep->next_block; i < all->count && all->items[i].start < content.end; i++) {
        take_gap(sweep, (struct extent){gap_start, all->items[i].start}, &content);
        gap_start = room_end(sweep, i);
        take_words(sweep, (uint32_t)i, (struct extent){all->items[i].start, gap_start}, &content);
    }
    take_gap(sweep, (struct extent){gap_start, content.end}, &content);
}

bool sweep_memory(struct block_graph *graph, const struct subject *subject,
                  const region_list *regions, const struct blocks *blocks,
                  const struct roots *roots)
{
    struct sweep sweep = {graph, blocks, roots,
                          .uses_slack = subject->header->layout.flags & HL_LAYOUT_USES_SLACK};
    vec_each (word, &roots->words)
        take_word(&sweep, NO_BLOCK, *word);
    vec_each (region, regions) {
        sweep.region = region;
        bool is_shared = region->is_shared &&
                         (region->is_writable || region->backing == BACKED_BY_SHARED_MEMORY);
        if (region->use != USE_RECORDER &&
            !pages_read_written(subject, (struct extent){region->start, region->end}, is_shared,
                                take_content, &sweep))
            return false;
    }
    /* Memory that cannot be read is passed over, and none of a process that has died can be. */
    uint64_t word = 0;
    return subject_read(subject, subject->header->layout.live_bytes, &word, sizeof word);
}
