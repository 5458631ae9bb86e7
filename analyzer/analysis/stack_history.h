/* What each stack did in each of a timeline's intervals, for a few metrics. A signal's time is
 * known only once the timeline is whole, and this gives its sites without another reading. */
#ifndef ANALYSIS_STACK_HISTORY_H
#define ANALYSIS_STACK_HISTORY_H

#include "analysis/timeline.h"

/* A stretch of `rows`, all of one process and interval, or merged tick. */
struct history_block {
    uint32_t image;
    uint64_t start_ns, merged_ns; /* the second is a merged tick's length, or 0 */
    size_t first, end;
};

struct stack_history {
    struct profile *profile; /* whose nodes these are */
    VEC(struct history_block) blocks;
    byte_buffer rows;         /* as varints, since there may be millions */
    VEC(enum tally_sum) sums; /* those that are kept; set them before the load */
};

/* For the load that fills the timeline, whose feed must come first. Call stack_history_free after
 * the load, also if that fails. */
struct feed stack_history_feed(struct stack_history *history, const struct timeline *timeline,
                               const struct filter *filter);
void stack_history_free(struct stack_history *history);

struct history_query {
    uint32_t image;
    uint64_t from_ns, to_ns; /* the intervals that start in it, and its share of merged ticks */
    enum tally_sum sum;
    bool only_large_blocks;
};

/* The sum for each of the profile's nodes. Allocated. */
int64_t *stack_history_sum(const struct stack_history *history, struct history_query query);

#endif
