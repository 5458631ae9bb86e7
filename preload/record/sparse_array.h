/* A sparse array with one word for each granule of the address space. Reading takes no lock. */
#ifndef RECORD_SPARSE_ARRAY_H
#define RECORD_SPARSE_ARRAY_H

#include "sys/base.h"

#include "heaplock/format/layout.h"

enum { SPARSE_ROOT_BITS = ARCH_ADDRESS_BITS - HL_SPARSE_LEAF_BITS - HL_SPARSE_BRANCH_BITS };

struct sparse_array {
    uint64_t ***root; /* never null once sparse_start has run */
};

bool sparse_start(struct sparse_array *array);

/* Null if nothing near the address was ever written. */
HOT_INLINE uint64_t *sparse_find(const struct sparse_array *array, uintptr_t address,
                                 unsigned granule_bits)
{
    uint64_t **branch = LOAD(array->root[address >> (HL_SPARSE_LEAF_BITS + HL_SPARSE_BRANCH_BITS) &
                                         ((1 << SPARSE_ROOT_BITS) - 1)]);
    if (UNLIKELY(!branch))
        return NULL;
    uint64_t *leaf =
        LOAD(branch[address >> HL_SPARSE_LEAF_BITS & ((1 << HL_SPARSE_BRANCH_BITS) - 1)]);
    return LIKELY(leaf) ? leaf + ((address & ((1 << HL_SPARSE_LEAF_BITS) - 1)) >> granule_bits)
                        : NULL;
}

uint64_t *sparse_add(struct sparse_array *array, uintptr_t address, unsigned granule_bits);

/* Null if recording has stopped. */
HOT_INLINE uint64_t *sparse_place(struct sparse_array *array, uintptr_t address,
                                  unsigned granule_bits)
{
    uint64_t *word = sparse_find(array, address, granule_bits);
    return LIKELY(word) ? word : sparse_add(array, address, granule_bits);
}

/* Unmaps its leaves. Only when no other thread can be using it. */
void sparse_release(struct sparse_array *array, unsigned granule_bits);
/* The first address at or after a leaf's start that has a leaf, or UINTPTR_MAX. */
uintptr_t sparse_next_leaf(const struct sparse_array *array, uintptr_t address);

#endif
