/* A profile cut into slices of time, from which the figures of any run of slices can be summed
 * without the capture. Times are nanoseconds since the run began. */
#ifndef ANALYSIS_SLICES_H
#define ANALYSIS_SLICES_H

#include "analysis/timeline.h"
#include "base/hash.h"

enum slice_cell_kind {
    CELL_EVENTS,     /* what a stack did; these add up to the totals */
    CELL_OUTER_LOCK, /* its allocations again, for each other lock that it held */
    CELL_BLOCKED_BY, /* its wait again, by the holder's stack */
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

typedef VEC(struct slice_edge) slice_edges; /* ascending; at least two */

/* A slice holds the ticks that start from its edge up to the next. The first and last also take
 * any that start outside the edges. Parts of the peak are all in the first. */
struct slices {
    slice_edges edges;
    struct slice_cell *cells;
};

struct segment_activity {
    const char *name; /* the profile's */
    bool *active;     /* for each step: whether it began, ended or did anything */
};

struct activities {
    slice_edges steps; /* the slices' edges before any were merged */
    VEC(struct segment_activity) segments;
};

/* For a load of one capture. The edges are those of the timeline's intervals, phases and commands,
 * so its feed must come first; with a null timeline there is one slice. Slices are merged as needed
 * to bound memory. `activities` may be null. Free both after the load, also if that fails. */
struct feed slices_feed(struct slices *slices, struct activities *activities,
                        const struct timeline *timeline, const struct filter *filter);

/* A copy in which each node is replaced by its entry in `node_map`. */
struct slices slices_map_nodes(const struct slices *slices, const uint32_t *node_map);

/* Merges neighbouring slices until the cells and their wait buckets are no more than `limit`, or
 * only a few slices are left. */
void slices_shrink(struct slices *slices, size_t limit);

void slices_free(struct slices *slices);
void activities_free(struct activities *activities);

#endif
