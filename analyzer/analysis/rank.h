/* Ranked lists: largest first, ties by name, so that output is the same from run to run. */
#ifndef ANALYSIS_RANK_H
#define ANALYSIS_RANK_H

#include "model/profile.h"

struct ranked {
    uint32_t id;
    const char *name;
    const struct tally *tally; /* for a stack, null unless it is wide: see compact_tally.h */
    double value;
};

typedef VEC(struct ranked) ranking;

/* Adds an item unless its tally is empty; with `only_nonzero`, unless it has none of the metric. */
void ranking_add(ranking *list, const struct profile *profile, enum metric metric,
                 struct ranked item, bool only_nonzero);
/* Sorts, and keeps the first `top`. Returns how many there were. */
size_t ranking_finish(ranking *list, size_t top);

/* These are unsorted, and hold only items with some of the metric. Ids index the profile. */
ranking rank_functions(const struct profile *profile, enum metric metric, bool inclusive);
ranking rank_stacks(const struct profile *profile, enum metric metric);

/* Events grouped by a function, such as their site or a caller. A zeroed one is empty. */
struct breakdown {
    VEC(struct part {
        uint32_t function;
        uint32_t node; /* the stack that gave it most */
        double node_weight;
        struct tally tally;
    }) parts;
    VEC(uint32_t) by_function;
};

struct part *breakdown_add(struct breakdown *breakdown, uint32_t function, uint32_t node,
                           double weight, const struct tally *tally);
/* Sorted, with only the parts that have some of the metric. Ids index `parts`. */
ranking breakdown_rank(const struct breakdown *breakdown, const struct profile *profile,
                       enum metric metric, size_t top);
void breakdown_free(struct breakdown *breakdown);

/* The stack that gave a site most of a metric, for each function; 0 if none. Allocated. */
uint32_t *heaviest_stacks(const struct profile *profile, enum metric metric);

#endif
