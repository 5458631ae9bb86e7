#include "record/plane.h"

#include "stream/live_file.h"
#include "sys/kernel.h"
#include "sys/memory.h"

enum { ROOT_SLOTS = 1 << PLANE_ROOT_BITS, BRANCH_SLOTS = 1 << PLANE_BRANCH_BITS };

static size_t leaf_bytes(unsigned granule_bits)
{
    return round_up(sizeof(uint64_t) << (PLANE_LEAF_BITS - granule_bits), PAGE_BYTES);
}

bool plane_start(struct plane *plane)
{
    plane->root = memory_keep(ROOT_SLOTS * sizeof *plane->root);
    return plane->root;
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

uint64_t *plane_add(struct plane *plane, uintptr_t address, unsigned granule_bits)
{
    uintptr_t leaf = address >> PLANE_LEAF_BITS;
    void **branch = fill((void **)&plane->root[leaf / BRANCH_SLOTS % ROOT_SLOTS],
                         BRANCH_SLOTS * sizeof *branch);
    if (branch)
        fill(&branch[leaf % BRANCH_SLOTS], leaf_bytes(granule_bits));
    return plane_find(plane, address, granule_bits);
}

static uint64_t **leaf_slot(const struct plane *plane, uintptr_t leaf)
{
    uint64_t **branch = LOAD(plane->root[leaf / BRANCH_SLOTS]);
    return branch ? &branch[leaf % BRANCH_SLOTS] : NULL;
}

uintptr_t plane_next_leaf(const struct plane *plane, uintptr_t address)
{
    for (uintptr_t leaf = address >> PLANE_LEAF_BITS;
         plane->root && leaf < ROOT_SLOTS * BRANCH_SLOTS; leaf++) {
        uint64_t **slot = leaf_slot(plane, leaf);
        if (!slot)
            leaf |= BRANCH_SLOTS - 1;
        else if (LOAD(*slot))
            return leaf << PLANE_LEAF_BITS;
    }
    return UINTPTR_MAX;
}

void plane_release(struct plane *plane, unsigned granule_bits)
{
    for (uintptr_t address = 0; (address = plane_next_leaf(plane, address)) != UINTPTR_MAX;)
        memory_unmap(EXCHANGE(*leaf_slot(plane, address >> PLANE_LEAF_BITS), NULL),
                     leaf_bytes(granule_bits));
}
