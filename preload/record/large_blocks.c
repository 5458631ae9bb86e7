#include "record/large_blocks.h"

#include "record/sparse_array.h"

enum {
    LEAF_BYTES = 1 << HL_SPARSE_LEAF_BITS,
    LEAF_SCALE = HL_SPARSE_LEAF_BITS - LARGE_BLOCK_BITS, /* makes a leaf the size of a mark */
};

static PER_IMAGE struct sparse_array marks, leaves;

bool large_blocks_start(void)
{
    return sparse_start(&marks) && sparse_start(&leaves);
}

/* Every mark from `start` up to `end`. */
static void fill(struct sparse_array *array, uintptr_t start, uintptr_t end, uintptr_t value)
{
    for (start = round_up(start, LARGE_BLOCK_BYTES); start < end;) {
        uintptr_t stop = round_up(min_u64(end, (start | (LEAF_BYTES - 1)) + 1), LARGE_BLOCK_BYTES);
        uint64_t *words = sparse_place(array, start, LARGE_BLOCK_BITS);
        if (!words)
            return;
        size_t count = (stop - start) / LARGE_BLOCK_BYTES;
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++)
            words[i] = value;
        start = stop;
    }
}

static void set_block(uintptr_t start, uintptr_t end, uintptr_t value)
{
    uintptr_t whole_start = min_u64(round_up(start, LEAF_BYTES), end);
    uintptr_t whole_end = max_u64(end & -(uintptr_t)LEAF_BYTES, whole_start);
    fill(&marks, start, whole_start, value);
    if (whole_start < whole_end)
        fill(&leaves, whole_start >> LEAF_SCALE, whole_end >> LEAF_SCALE, value);
    fill(&marks, whole_end, end, value);
}

void large_blocks_mark(uintptr_t address, uint64_t bytes)
{
    set_block(address, address + bytes, address);
}

void large_blocks_unmark(uintptr_t address, uint64_t bytes)
{
    set_block(address, address + bytes, 0);
}

static uintptr_t start_in(const struct sparse_array *array, uintptr_t address)
{
    const uint64_t *word = sparse_find(array, address, LARGE_BLOCK_BITS);
    return word ? *word : 0;
}

struct block_starts large_blocks_at(uintptr_t address)
{
    return (struct block_starts){start_in(&leaves, address >> LEAF_SCALE),
                                 start_in(&marks, address)};
}

uintptr_t large_blocks_next_leaf(uintptr_t address)
{
    uintptr_t marked = sparse_next_leaf(&marks, address);
    for (uintptr_t scaled = address >> LEAF_SCALE, next = 0;
         (next = sparse_next_leaf(&leaves, scaled)) != UINTPTR_MAX; scaled += LARGE_BLOCK_BYTES) {
        scaled = max_u64(scaled, next);
        if (scaled << LEAF_SCALE >= marked || start_in(&leaves, scaled))
            return min_u64(scaled << LEAF_SCALE, marked);
    }
    return marked;
}

void large_blocks_release(void)
{
    sparse_release(&marks, LARGE_BLOCK_BITS);
    sparse_release(&leaves, LARGE_BLOCK_BITS);
}
