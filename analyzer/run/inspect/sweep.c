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
    /* Words that may be pointers, until there are enough to look up. */
    size_t pending;
    uint64_t addresses[BLOCKS_AT_ONCE];
    struct origin {
        uint32_t block; /* or NO_BLOCK for a root */
        bool is_aligned;
    } origins[BLOCKS_AT_ONCE];
    size_t next_block, next_root; /* the first that may end after what has been swept */
};

/* glibc's arena points to the headers of free chunks, and such a header shares its first word with
 * the end of the block before it. */
static bool is_next_header(const struct live_block *block, uint64_t address)
{
    return address > block->start && address % CHUNK_ALIGNMENT == 0 &&
           address + WORD_BYTES >= block->start + block->bytes;
}

static bool is_pointer(const struct sweep *sweep, struct origin origin, uint64_t address,
                       const struct live_block *block)
{
    /* Packed structs have pointers anywhere, but small numbers read at a slant look like low ones.
     */
    if (!origin.is_aligned && !(address >> 32) && address != block->start)
        return false;
    return origin.block != NO_BLOCK || !sweep->region || !sweep->region->is_of_libc ||
           !is_next_header(block, address);
}

static void look_up_pending(struct sweep *sweep)
{
    uint32_t found[BLOCKS_AT_ONCE];
    blocks_find(sweep->blocks, sweep->addresses, sweep->pending, found);
    for (size_t i = 0; i < sweep->pending; i++) {
        struct origin origin = sweep->origins[i];
        if (found[i] == NO_BLOCK ||
            !is_pointer(sweep, origin, sweep->addresses[i], &sweep->blocks->all.items[found[i]]))
            continue;
        if (origin.block == NO_BLOCK)
            sweep->graph->is_rooted[found[i]] = true;
        else
            block_graph_add(sweep->graph, origin.block, found[i]);
    }
    sweep->pending = 0;
}

static inline void take_word(struct sweep *sweep, struct origin origin, uint64_t word)
{
    word &= origin.is_aligned ? ADDRESS_MASK : UINT64_MAX;
    if (!blocks_may_hold(sweep->blocks, word))
        return;
    sweep->addresses[sweep->pending] = word;
    sweep->origins[sweep->pending++] = origin;
    if (sweep->pending == BLOCKS_AT_ONCE)
        look_up_pending(sweep);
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
    const uint8_t *bytes = content->bytes + (int64_t)(first - content->start);
    for (uint64_t at = first; at + WORD_BYTES <= end; at++, bytes++) {
        memcpy(&word, bytes, sizeof word);
        take_word(sweep, (struct origin){from, at % WORD_BYTES == 0}, word);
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
        take_word(&sweep, (struct origin){NO_BLOCK, true}, *word);
    vec_each (region, regions) {
        look_up_pending(&sweep);
        sweep.region = region;
        bool is_shared = region->is_shared &&
                         (region->is_writable || region->backing == BACKED_BY_SHARED_MEMORY);
        if (region->use != USE_RECORDER &&
            !pages_read_written(subject, (struct extent){region->start, region->end}, is_shared,
                                region->is_accessible ? UINT64_MAX : PAGES_LONG_EMPTY_BYTES,
                                take_content, &sweep))
            return false;
    }
    look_up_pending(&sweep);
    /* Memory that cannot be read is passed over, and none of a process that has died can be. */
    uint64_t word = 0;
    return subject_read(subject, subject->header->layout.live_bytes, &word, sizeof word);
}
