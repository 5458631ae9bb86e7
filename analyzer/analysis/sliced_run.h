/* Follows the load of one capture, to cut it into slices and keep its long waits. */
#ifndef ANALYSIS_SLICED_RUN_H
#define ANALYSIS_SLICED_RUN_H

#include "analysis/slices.h"
#include "analysis/timeline.h"

enum { MOST_PINNED_EDGES = 4 };

struct segment_path {
    uint32_t parent;  /* 0 for none */
    const char *name; /* the profile's */
    bool *active;     /* for each step: whether it began, ended or did anything */
};

struct long_wait {
    uint64_t start_ns, duration_ns;
    uint32_t owner, segment, node, lock;
    uint32_t holder_owner, holder_node; /* 0 if unknown */
};

struct sliced_run {
    struct profile *profile;
    struct slices slices;
    slice_edges steps;                 /* the slices' edges before any were merged */
    VEC(struct segment_path) segments; /* item 0 stands for none */
    VEC(struct long_wait) waits;       /* the longest, longest first */
    size_t wait_count;                 /* of all */
};

/* The edges are those of the timeline's intervals, phases and commands, so its feed must come
 * first, and the pinned times that are not 0. With a null timeline there is one slice. Slices are
 * merged as needed to bound memory. Free the run after the load, also if that fails. */
struct feed sliced_run_feed(struct sliced_run *run, const struct timeline *timeline,
                            const uint64_t pinned_ns[MOST_PINNED_EDGES],
                            const struct filter *filter);
void sliced_run_free(struct sliced_run *run);

#endif
