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

uint32_t blocks_search(const struct blocks *blocks, uint64_t address);

/* The index of the block that an address points into, or NO_BLOCK. An empty one has its start. */
static inline uint32_t blocks_find(const struct blocks *blocks, uint64_t address)
{
    return address - blocks->lowest < blocks->span ? blocks_search(blocks, address) : NO_BLOCK;
}

#endif
