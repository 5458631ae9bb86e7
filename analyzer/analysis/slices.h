/* A profile cut into slices of time, from which the figures of any run of slices can be summed
 * without the capture. Times are nanoseconds since the run began. */
#ifndef ANALYSIS_SLICES_H
#define ANALYSIS_SLICES_H

#include "model/load.h"

#include <uthash.h>

enum slice_cell_kind {
    CELL_EVENTS,     /* what a stack did; these add up to the totals */
    CELL_OUTER_LOCK, /* its allocations again, for each other lock that it held */
    CELL_BLOCKED_BY, /* its wait again, by the holder's stack */
    CELL_KINDS,
};

struct slice_key {
    uint32_t kind, slice, node, lock, holder;
};

struct slice_cell {
    struct slice_key key;
    struct tally tally;
    UT_hash_handle hh;
};

struct slice_edge {
    uint64_t time_ns;
    bool named; /* a phase or a command begins here, so it is the last to be merged away */
};

/* A slice holds the ticks that start from its edge up to the next. The first and last also take
 * any that start outside the edges. Parts of the peak are all in the first. */
struct slices {
    VEC(struct slice_edge) edges; /* ascending; at least two */
    struct slice_cell *cells;
};

/* Where a segment began, ended or did anything, in steps of the edges given to slices_load. */
struct segment_activity {
    const char *name; /* the profile's */
    bool *active;
};

typedef VEC(struct segment_activity) segment_activities;

/* Loads a profile and fills `slices`, whose edges are set. Slices are merged as needed to bound
 * memory. `segments` may be null. Null on failure; free `slices` and `segments` either way. */
struct profile *slices_load(struct slices *slices, segment_activities *segments, const char *path,
                            struct load_options options, struct error *error);

/* A copy in which each node is replaced by its entry in `node_map`. */
struct slices slices_map_nodes(const struct slices *slices, const uint32_t *node_map);

/* Merges neighbouring slices until the cells and their wait buckets are no more than `limit`, or
 * only a few slices are left. */
void slices_shrink(struct slices *slices, size_t limit);

void slices_free(struct slices *slices);
void segment_activities_free(segment_activities *segments);

#define slices_each(cell, slices)                                                                  \
    for (struct slice_cell *cell = (slices)->cells; cell; (cell) = (cell)->hh.next)

#endif
