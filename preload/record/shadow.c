#include "record/shadow.h"

#include "record/large_blocks.h"
#include "sys/kernel.h"

enum { GLIBC_CHUNK_IS_MAPPED = 2 };

PER_IMAGE struct shadow shadow;

bool shadow_start(bool allocator_packs_blocks)
{
    shadow.fine_below_bytes = allocator_packs_blocks ? SHADOW_GRANULE_BYTES : 0;
    return sparse_start(&shadow.blocks) && large_blocks_start() &&
           (!allocator_packs_blocks || sparse_start(&shadow.fine));
}

static uint64_t *size_word(uintptr_t address)
{
    return sparse_find(&shadow.blocks, address + SHADOW_GRANULE_BYTES, HL_SHADOW_GRANULE_BITS);
}

static struct block read_block(const uint64_t *word, uintptr_t address)
{
    uint64_t entry = word ? hl_shadow_without_hint(*word) : 0, field = entry & HL_SHADOW_SIZE_MASK;
    if (field == HL_SHADOW_SIZE_MASK && size_word(address))
        return (struct block){entry, *size_word(address) >> HL_SHADOW_SIZE_BITS};
    return field ? (struct block){entry, field - 1} : (struct block){0};
}

static struct block take_block(uint64_t *word, uintptr_t address)
{
    struct block block = read_block(word, address);
    if (block.entry && block.bytes + 1 >= HL_SHADOW_SIZE_MASK)
        *size_word(address) = 0;
    if (block.entry)
        *word = 0;
    return block;
}

struct block shadow_put_unusual(uintptr_t address, uint64_t entry, uint64_t bytes)
{
    uint64_t *word = bytes < shadow.fine_below_bytes
                         ? sparse_place(&shadow.fine, address, HL_SHADOW_FINE_BITS)
                         : sparse_place(&shadow.blocks, address, HL_SHADOW_GRANULE_BITS);
    if (!word)
        return (struct block){0};
    uint64_t before = arch_read_to_write(word);
    struct block missed = before ? take_block(word, address) : (struct block){0};
    if (bytes + 1 >= HL_SHADOW_SIZE_MASK) {
        if (!sparse_place(&shadow.blocks, address + SHADOW_GRANULE_BYTES, HL_SHADOW_GRANULE_BITS))
            return missed;
        *size_word(address) = bytes << HL_SHADOW_SIZE_BITS;
        if (bytes >= LARGE_BLOCK_BYTES)
            large_blocks_mark(address, bytes);
    }
    *word = entry | min_u64(bytes + 1, HL_SHADOW_SIZE_MASK);
    return missed;
}

static uint64_t *word_of_block(uintptr_t address)
{
    uint64_t *word = sparse_find(&shadow.blocks, address, HL_SHADOW_GRANULE_BITS);
    uint64_t entry = word ? *word : 0;
    if (entry & HL_SHADOW_SIZE_MASK && (entry & HL_SHADOW_PLACE_MASK) == shadow_place_bits(address))
        return word;
    return shadow.fine_below_bytes ? sparse_find(&shadow.fine, address, HL_SHADOW_FINE_BITS) : NULL;
}

/* By glibc's chunk header. A layer over glibc may map blocks itself, with nothing before them. */
static bool has_own_mapping(uintptr_t address)
{
    const size_t *header = (const size_t *)address - 1;
    return (address % LEAST_PAGE_BYTES == 0 && !address_is_readable((uintptr_t)header)) ||
           *header & GLIBC_CHUNK_IS_MAPPED;
}

struct block shadow_take_unusual(uintptr_t address)
{
    struct block block = take_block(word_of_block(address), address);
    /* Whatever is mapped there next is not the heap's. */
    if (block.bytes >= LARGE_BLOCK_BYTES && !shadow.fine_below_bytes && has_own_mapping(address))
        large_blocks_unmark(address, block.bytes);
    return block;
}

uint64_t shadow_peek(uintptr_t address)
{
    const uint64_t *word = word_of_block(address);
    return word ? hl_shadow_without_hint(*word) : 0;
}

static bool block_covers(uintptr_t start, uintptr_t address)
{
    return address - start < read_block(word_of_block(start), start).bytes;
}

/* The start of the block that covers `address`, if it also covers the mark at or below `mark`. */
static uintptr_t marked_block(uintptr_t mark, uintptr_t address)
{
    struct block_starts starts = large_blocks_at(mark);
    if (starts.of_leaf && block_covers(starts.of_leaf, address))
        return starts.of_leaf;
    return starts.of_mark && block_covers(starts.of_mark, address) ? starts.of_mark : 0;
}

bool shadow_large_block_covers(uintptr_t mark, uint64_t bytes)
{
    return marked_block(mark, mark + bytes - 1);
}

/* The nearest block that starts in `granule` or in one of the `count` below, all in one leaf. */
static uintptr_t nearest_start(uintptr_t granule, size_t count)
{
    const uint64_t *word = sparse_find(&shadow.blocks, granule, HL_SHADOW_GRANULE_BITS);
    for (size_t back = 0; word && back <= count; back++)
        if (*(word - back) & HL_SHADOW_SIZE_MASK)
            return granule - back * SHADOW_GRANULE_BYTES + hl_shadow_place(*(word - back));
    return 0;
}

uintptr_t shadow_find_around(uintptr_t address)
{
    enum { REACH = LARGE_BLOCK_BYTES / SHADOW_GRANULE_BYTES };
    uintptr_t start = marked_block(address, address);
    if (start)
        return start;
    uintptr_t granule = address & ~(uintptr_t)(SHADOW_GRANULE_BYTES - 1);
    size_t in_leaf = granule % (1 << HL_SPARSE_LEAF_BITS) / SHADOW_GRANULE_BYTES;
    start = nearest_start(granule, min_u64(in_leaf, REACH));
    if (!start && in_leaf < REACH)
        start = nearest_start(granule - (in_leaf + 1) * SHADOW_GRANULE_BYTES, REACH - in_leaf - 1);
    return start && block_covers(start, address) ? start : 0;
}

void shadow_release(void)
{
    sparse_release(&shadow.blocks, HL_SHADOW_GRANULE_BITS);
    sparse_release(&shadow.fine, HL_SHADOW_FINE_BITS);
    large_blocks_release();
}
