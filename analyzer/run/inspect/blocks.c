#include "run/inspect/blocks.h"

#include "run/inspect/pages.h"

#include <sys/param.h>

enum { BRANCH_SLOTS = 1 << HL_SPARSE_BRANCH_BITS, CLUSTER_GAP_BYTES = 16 << 20 };

struct leaf_reader {
    block_list *list;
    unsigned granule_bits;
    uint64_t leaf, covered; /* where the leaf is, and the first address that it stands for */
    uint64_t size_granule;  /* whose word is the last block's size */
};

static uint64_t leaf_bytes(unsigned granule_bits)
{
    return sizeof(uint64_t) << (HL_SPARSE_LEAF_BITS - granule_bits);
}

static void take_word(struct leaf_reader *reader, uint64_t granule, uint64_t word)
{
    uint64_t field = word & HL_SHADOW_SIZE_MASK;
    if (!field) {
        if (granule == reader->size_granule && reader->list->count)
            reader->list->items[reader->list->count - 1].bytes = word >> HL_SHADOW_SIZE_BITS;
        return;
    }
    bool is_large = field == HL_SHADOW_SIZE_MASK;
    uint64_t place = reader->granule_bits == HL_SHADOW_GRANULE_BITS ? hl_shadow_place(word) : 0;
    vec_push(reader->list, (struct live_block){granule + place, is_large ? 0 : field - 1,
                                               hl_shadow_without_hint(word)});
    reader->size_granule = is_large ? granule + (1 << HL_SHADOW_GRANULE_BITS) : 0;
}

static void take_words(void *context, uint64_t address, const uint8_t *bytes, size_t count)
{
    struct leaf_reader *reader = context;
    uint64_t word = 0;
    for (size_t at = 0; at < count; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        if (word)
            take_word(reader,
                      reader->covered +
                          ((address + at - reader->leaf) / sizeof word << reader->granule_bits),
                      word);
    }
}

static bool read_branch(struct leaf_reader *reader, const struct subject *subject, uint64_t branch,
                        uint64_t covered)
{
    uint64_t leaves[BRANCH_SLOTS];
    bool read = subject_read(subject, branch, leaves, sizeof leaves);
    for (uint64_t i = 0; read && i < BRANCH_SLOTS; i++) {
        reader->leaf = leaves[i];
        reader->covered = covered + (i << HL_SPARSE_LEAF_BITS);
        struct extent leaf = {leaves[i], leaves[i] + leaf_bytes(reader->granule_bits)};
        read =
            !leaves[i] || pages_read_written(subject, leaf, false, UINT64_MAX, take_words, reader);
    }
    return read;
}

static bool read_array(block_list *list, const struct subject *subject, uint64_t root,
                       unsigned granule_bits)
{
    const unsigned branch_bits = HL_SPARSE_LEAF_BITS + HL_SPARSE_BRANCH_BITS;
    unsigned address_bits = subject->header->layout.address_bits;
    if (!root || address_bits < branch_bits || address_bits > 57)
        return !root;
    size_t count = (size_t)1 << (address_bits - branch_bits);
    uint64_t *branches = xcalloc(count, sizeof *branches);
    struct leaf_reader reader = {.list = list, .granule_bits = granule_bits};
    bool read = subject_read(subject, root, branches, count * sizeof *branches);
    for (uint64_t i = 0; read && i < count; i++)
        read = !branches[i] || read_branch(&reader, subject, branches[i], i << branch_bits);
    free(branches);
    return read;
}

static void merge_into(block_list *list, const block_list *other)
{
    size_t mine = list->count, theirs = other->count;
    vec_extend_to(list, mine + theirs);
    while (theirs) {
        bool is_mine = mine && list->items[mine - 1].start > other->items[theirs - 1].start;
        struct live_block last = is_mine ? list->items[--mine] : other->items[--theirs];
        list->items[mine + theirs] = last;
    }
}

static uint64_t end_of(const struct live_block *block)
{
    return block->start + MAX(block->bytes, 1);
}

/* One that another starts in was freed by a call that has no hook. */
static void drop_overlaid(block_list *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (i + 1 == list->count || end_of(&list->items[i]) <= list->items[i + 1].start)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

static void add_cluster(struct blocks *blocks, size_t first, size_t end)
{
    const struct live_block *all = blocks->all.items;
    struct cluster cluster = {all[first].start, end_of(&all[end - 1]), blocks->slots.count, 0};
    while ((cluster.end - cluster.start) >> cluster.slot_bits > end - first)
        cluster.slot_bits++;
    size_t slots = ((cluster.end - cluster.start) >> cluster.slot_bits) + 2;
    for (size_t slot = 0, last = first; slot < slots; slot++) {
        while (last + 1 < end && all[last + 1].start <= cluster.start + (slot << cluster.slot_bits))
            last++;
        vec_push(&blocks->slots, (uint32_t)last);
    }
    vec_push(&blocks->clusters, cluster);
}

void blocks_index(struct blocks *blocks)
{
    const struct live_block *all = blocks->all.items;
    size_t count = blocks->all.count;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && all[end].start - all[end - 1].start < CLUSTER_GAP_BYTES)
            end++;
        add_cluster(blocks, first, end);
    }
    blocks->lowest = count ? all[0].start : 0;
    blocks->span = count ? end_of(&all[count - 1]) - blocks->lowest : 0;
}

bool blocks_read(struct blocks *blocks, const struct subject *subject)
{
    const struct hl_layout *layout = &subject->header->layout;
    block_list fine = {0};
    *blocks = (struct blocks){0};
    bool read = read_array(&blocks->all, subject, layout->shadow_root, HL_SHADOW_GRANULE_BITS) &&
                read_array(&fine, subject, layout->fine_root, HL_SHADOW_FINE_BITS);
    merge_into(&blocks->all, &fine);
    vec_free(&fine);
    drop_overlaid(&blocks->all);
    blocks_index(blocks);
    return read && blocks->all.count < NO_BLOCK;
}

static int compare_address(const void *address, const void *item)
{
    const struct cluster *cluster = item;
    return (*(const uint64_t *)address >= cluster->end) -
           (*(const uint64_t *)address < cluster->start);
}

static const uint32_t *slot_of(const struct blocks *blocks, uint64_t address)
{
    const struct cluster *cluster = bsearch(
        &address, blocks->clusters.items, blocks->clusters.count, sizeof *cluster, compare_address);
    return cluster ? &blocks->slots.items[cluster->first_slot +
                                          ((address - cluster->start) >> cluster->slot_bits)]
                   : NULL;
}

static uint32_t search_slot(const struct blocks *blocks, const uint32_t *slot, uint64_t address)
{
    uint32_t low = slot[0];
    for (uint32_t high = slot[1]; low < high;) {
        uint32_t middle = high - (high - low) / 2;
        if (blocks->all.items[middle].start <= address)
            low = middle;
        else
            high = middle - 1;
    }
    return address < end_of(&blocks->all.items[low]) ? low : NO_BLOCK;
}

void blocks_find(const struct blocks *blocks, const uint64_t *addresses, size_t count,
                 uint32_t *found)
{
    const uint32_t *slots[BLOCKS_AT_ONCE];
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(slots[i] = slot_of(blocks, addresses[i]));
    for (size_t i = 0; i < count; i++)
        if (slots[i])
            __builtin_prefetch(&blocks->all.items[slots[i][1]]);
    for (size_t i = 0; i < count; i++)
        found[i] = slots[i] ? search_slot(blocks, slots[i], addresses[i]) : NO_BLOCK;
}

void blocks_free(struct blocks *blocks)
{
    vec_free(&blocks->all);
    vec_free(&blocks->clusters);
    vec_free(&blocks->slots);
}
