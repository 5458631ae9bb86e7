/* Which blocks point to which, and so which are lost. Linear in the blocks and pointers. */
#ifndef RUN_INSPECT_REACH_H
#define RUN_INSPECT_REACH_H

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

#define BLOCK_REACHED UINT32_MAX

struct block_graph {
    size_t count;
    bool *is_rooted;
    VEC(size_t) first_edges; /* by block, up to the last that has any */
    VEC(uint32_t) edges;
};

struct block_graph block_graph_create(size_t count);
void block_graph_free(struct block_graph *graph);
/* `from` must never fall from one call to the next. */
void block_graph_add(struct block_graph *graph, uint32_t from, uint32_t to);

/* For each block: BLOCK_REACHED; itself if it is lost directly; or else the directly lost block
 * that it hangs from. Of a lost cycle that hangs from nothing, one block is direct. Allocated. */
uint32_t *block_graph_leaders(const struct block_graph *graph);

#endif
