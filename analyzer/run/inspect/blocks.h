/* A stopped subject's recorded blocks, from its shadow map. */
#ifndef RUN_INSPECT_BLOCKS_H
#define RUN_INSPECT_BLOCKS_H

#include "run/inspect/subject.h"

struct live_block {
    uint64_t start, bytes;
    uint64_t entry; /* has its context and node, as a counter's key does */
};

typedef VEC(struct live_block) block_list;

/* Blocks that lie close together. Its slots divide it evenly, and each has the index of the last
 * block that starts by the slot's start. */
struct cluster {
    uint64_t start, end;
    size_t first_slot;
    unsigned slot_bits;
};

struct blocks {
    block_list all; /* by rising address */
    uint64_t lowest, span;
    VEC(struct cluster) clusters;
    VEC(uint32_t) slots;
};

#define NO_BLOCK UINT32_MAX

/* False if the process is gone. Call blocks_free either way. */
bool blocks_read(struct blocks *blocks, const struct subject *subject);
/* For a list that is in order. */
void blocks_index(struct blocks *blocks);
void blocks_free(struct blocks *blocks);

/* Whether it is worth a search. */
static inline bool blocks_may_hold(const struct blocks *blocks, uint64_t address)
{
    return address - blocks->lowest < blocks->span;
}

enum { BLOCKS_AT_ONCE = 64 };

/* Gives the index of the block that each address points into, or NO_BLOCK. An empty block has its
 * start. Up to BLOCKS_AT_ONCE are found together, so that their cache misses overlap. */
void blocks_find(const struct blocks *blocks, const uint64_t *addresses, size_t count,
                 uint32_t *found);

#endif
