/* A profile cut up by time, thread and segment, from which the figures of any run of slices can be
 * summed without the capture. Times are nanoseconds since the run began. */
#ifndef ANALYSIS_SLICES_H
#define ANALYSIS_SLICES_H

#include "analysis/owners.h"
#include "base/hash.h"

enum slice_cell_kind {
    CELL_EVENTS,     /* what a stack did; these add up to the totals */
    CELL_OUTER_LOCK, /* its allocations again, for each other lock that it held */
    CELL_BLOCKED_BY, /* its wait again, by the holder's stack; or its other wait, by the waker's */
    /* The next three have the growth that, with that of the events, adds up to the live heap. */
    CELL_EARLIER_HEAP, /* from before the first edge */
    CELL_HEAP_SHIFT,   /* in phases that are not selected, and by an exec */
    CELL_EXITED_HEAP,  /* what goes with its process */
    CELL_KINDS,
};

struct slice_key {
    uint32_t kind, slice, node, lock, holder, owner, segment;
};

struct slice_cell {
    struct slice_key key;
    struct tally tally;
    UT_hash_handle hh;
};

enum edge_rank {
    EDGE_PLAIN,
    EDGE_NAMED,  /* a phase or a command begins here, so it is the last to be merged away */
    EDGE_PINNED, /* never merged away */
};

struct slice_edge {
    uint64_t time_ns;
    enum edge_rank rank;
};

typedef VEC(struct slice_edge) slice_edges; /* ascending; at least two */

/* A slice holds the ticks that start from its edge up to the next. The first and last also take
 * any that start outside the edges. Parts of the peak are all in the first. */
struct slices {
    slice_edges edges;
    struct owners owners;
    struct slice_cell *cells;
};

uint32_t slice_at(const slice_edges *edges, uint64_t time_ns);
slice_edges slice_edges_copy(const slice_edges *edges);

/* Finds or adds a cell, for the key's owner or its pool. */
struct tally *slices_tally(struct slices *slices, struct slice_key key);

/* A copy in which each node is replaced by its entry in `node_map`. */
struct slices slices_map_nodes(const struct slices *slices, const uint32_t *node_map);

/* Merges neighbouring slices, and pools owners, until the cells and their wait buckets are no more
 * than `limit`, or only a few slices and `least_owners` are left. */
void slices_shrink(struct slices *slices, size_t limit, size_t least_owners);

void slices_free(struct slices *slices);

#endif
