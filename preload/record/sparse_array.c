#include "record/sparse_array.h"

#include "stream/live_file.h"
#include "sys/kernel.h"
#include "sys/memory.h"

enum { ROOT_SLOTS = 1 << SPARSE_ROOT_BITS, BRANCH_SLOTS = 1 << HL_SPARSE_BRANCH_BITS };

static size_t leaf_bytes(unsigned granule_bits)
{
    return round_up(sizeof(uint64_t) << (HL_SPARSE_LEAF_BITS - granule_bits), PAGE_BYTES);
}

bool sparse_start(struct sparse_array *array)
{
    array->root = memory_keep(ROOT_SLOTS * sizeof *array->root);
    return array->root;
}

static void *fill(void **slot, size_t bytes)
{
    if (LOAD(*slot))
        return *slot;
    void *memory = memory_take_pages(bytes);
    if (!memory)
        recording_fail_with(ENOMEM);
    else if (!COMPARE_AND_SET(*slot, NULL, memory))
        memory_unmap(memory, bytes);
    return LOAD(*slot);
}

uint64_t *sparse_add(struct sparse_array *array, uintptr_t address, unsigned granule_bits)
{
    uintptr_t leaf = address >> HL_SPARSE_LEAF_BITS;
    void **branch = fill((void **)&array->root[leaf / BRANCH_SLOTS % ROOT_SLOTS],
                         BRANCH_SLOTS * sizeof *branch);
    if (branch)
        fill(&branch[leaf % BRANCH_SLOTS], leaf_bytes(granule_bits));
    return sparse_find(array, address, granule_bits);
}

static uint64_t **leaf_slot(const struct sparse_array *array, uintptr_t leaf)
{
    uint64_t **branch = LOAD(array->root[leaf / BRANCH_SLOTS]);
    return branch ? &branch[leaf % BRANCH_SLOTS] : NULL;
}

uintptr_t sparse_next_leaf(const struct sparse_array *array, uintptr_t address)
{
    for (uintptr_t leaf = address >> HL_SPARSE_LEAF_BITS;
         array->root && leaf < ROOT_SLOTS * BRANCH_SLOTS; leaf++) {
        uint64_t **slot = leaf_slot(array, leaf);
        if (!slot)
            leaf |= BRANCH_SLOTS - 1;
        else if (LOAD(*slot))
            return leaf << HL_SPARSE_LEAF_BITS;
    }
    return UINTPTR_MAX;
}

void sparse_release(struct sparse_array *array, unsigned granule_bits)
{
    for (uintptr_t address = 0; (address = sparse_next_leaf(array, address)) != UINTPTR_MAX;)
        memory_unmap(EXCHANGE(*leaf_slot(array, address >> HL_SPARSE_LEAF_BITS), NULL),
                     leaf_bytes(granule_bits));
}
