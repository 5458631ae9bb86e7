/* Finds the innermost of a set of address ranges, which may nest. A zeroed index is empty. */
#ifndef SYMBOLS_RANGE_INDEX_H
#define SYMBOLS_RANGE_INDEX_H

#include "base/vec.h"

#include <stdint.h>

struct range {
    uint64_t start, end;
    uint32_t value;
    uint32_t previous; /* private: 1 + the place of the last earlier range that ends later */
};

typedef VEC(struct range) range_index;

/* Call once, after pushing every range. Ranges with the same start keep their order. */
void range_index_sort(range_index *index);
/* Call after changing the ends of sorted ranges. */
void range_index_link(range_index *index);
/* Of the ranges that hold the address, the one that starts last, and then was pushed last. */
const struct range *range_index_find(const range_index *index, uint64_t address);

#endif
