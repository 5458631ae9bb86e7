/* A sparse array with one word for each granule of the address space. Reading takes no lock. */
#ifndef RECORD_PLANE_H
#define RECORD_PLANE_H

#include "sys/base.h"

/* A leaf covers 16 MiB of addresses, and a branch 4096 leaves. */
enum { PLANE_LEAF_BITS = 24, PLANE_BRANCH_BITS = 12, PLANE_ROOT_BITS = 11 };

struct plane {
    uint64_t ***root; /* never null once plane_start has run */
};

bool plane_start(struct plane *plane);

/* Null if nothing near the address was ever written. */
HOT_INLINE uint64_t *plane_find(const struct plane *plane, uintptr_t address, unsigned granule_bits)
{
    uint64_t **branch = LOAD(plane->root[address >> (PLANE_LEAF_BITS + PLANE_BRANCH_BITS) &
                                         ((1 << PLANE_ROOT_BITS) - 1)]);
    if (UNLIKELY(!branch))
        return NULL;
    uint64_t *leaf = LOAD(branch[address >> PLANE_LEAF_BITS & ((1 << PLANE_BRANCH_BITS) - 1)]);
    return LIKELY(leaf) ? leaf + ((address & ((1 << PLANE_LEAF_BITS) - 1)) >> granule_bits) : NULL;
}

uint64_t *plane_add(struct plane *plane, uintptr_t address, unsigned granule_bits);

/* Null if recording has stopped. */
HOT_INLINE uint64_t *plane_place(struct plane *plane, uintptr_t address, unsigned granule_bits)
{
    uint64_t *word = plane_find(plane, address, granule_bits);
    return LIKELY(word) ? word : plane_add(plane, address, granule_bits);
}

/* Unmaps its leaves. Only when no other thread can be using it. */
void plane_release(struct plane *plane, unsigned granule_bits);
/* The first address at or after a leaf's start that has a leaf, or UINTPTR_MAX. */
uintptr_t plane_next_leaf(const struct plane *plane, uintptr_t address);

#endif
