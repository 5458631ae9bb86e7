/* For one lock: who waited, who made them wait, and who allocated while holding it. */
#ifndef ANALYSIS_LOCK_BREAKDOWN_H
#define ANALYSIS_LOCK_BREAKDOWN_H

#include "analysis/rank.h"

struct blame {
    uint32_t waiter, holder; /* functions */
    uint64_t wait_ns;
};

/* All by site. The holders are those of the selected waiters. */
struct lock_breakdown {
    struct breakdown waiters, holders, users, allocators;
    struct breakdown other_waiters, wakers; /* both by other_wait_ns */
    VEC(struct blame) pairs;                /* largest first */
    uint64_t uncharged_ns;                  /* wait for which no holder is known */
};

/* A breakdown for each of the profile's locks, by id. */
struct lock_breakdown *lock_stories(const struct profile *profile);
void lock_stories_free(struct lock_breakdown *stories, const struct profile *profile);

/* The locks with any events, sorted; among equals the most used first. A futex or the like that is
 * not known to be a lock is left out, unless it has some of the metric. */
ranking rank_locks(const struct profile *profile, enum metric metric);

#endif
