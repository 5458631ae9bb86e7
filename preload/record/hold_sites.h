/* Which holds go untimed. Two readings of the cycle counter cost more than a lock and unlock, so a
 * thread that locks very often times a random few at each site, and each stands for those up to the
 * next. The more a site's holds vary, the more of them are timed.
 *
 * An untimed hold starts in the same kernel tick as the thread's last timed one ended. If it ends
 * in another tick it may be long, and is measured from there. */
#ifndef RECORD_HOLD_SITES_H
#define RECORD_HOLD_SITES_H

#include "sys/coarse_clock.h"

#include "heaplock/format/live.h"

enum { HOLD_SITES = 2048 };

/* One thread's holds of one group of locks, from one stack. */
struct hold_site {
    uint64_t key;
    uint32_t group;
    uint8_t skips_left, skips_drawn;
    uint16_t each_ns;    /* the last one timed */
    uint16_t exact_left; /* holds to be timed before skipping is considered again */
    uint32_t total_ns;   /* of recent holds */
    uint64_t spread;     /* their number times their variance */
};

struct hold_sites {
    struct hold_site *sites; /* null until the thread has locked often */
    uint32_t stamp;          /* of the tick in which holds may go untimed */
    uint32_t seen_stamp;
    uint64_t seen_cycles;             /* when that was first seen */
    uint64_t last_cycles, last_count; /* at the end of the last timed hold; the thread's locks */
    uint64_t random;
    uint32_t tick_ns;
    bool is_unfit; /* the coarse clock could miss a long hold */
};

HOT_INLINE struct hold_site *hold_sites_place(const struct hold_sites *all, uint64_t key)
{
    return &all->sites[(hl_key_node(key) + hl_key_context(key) * 61) % HOLD_SITES];
}

/* The site, if its next hold may go untimed. */
HOT_INLINE struct hold_site *hold_sites_skipping(const struct hold_sites *all, uint64_t key,
                                                 uint32_t group)
{
    if (UNLIKELY(!all->sites))
        return NULL;
    struct hold_site *site = hold_sites_place(all, key);
    return LIKELY(site->key == key) && LIKELY(site->group == group) && LIKELY(site->skips_left) &&
                   LIKELY(coarse_clock_stamp() == all->stamp)
               ? site
               : NULL;
}

/* Has the next hold timed, for a thread that may be about to sleep. */
static inline void hold_sites_interrupt(struct hold_sites *all)
{
    all->stamp = all->seen_stamp - 1;
}

/* After each timed hold, once the thread has locked often. `acquisitions` is its count of those. */
void hold_sites_learn(struct hold_sites *all, const struct hl_hold *hold, uint64_t held_ns,
                      uint64_t end_cycles, uint64_t acquisitions);
void hold_sites_note_waiter(struct hold_sites *all, const struct hl_hold *hold);

#endif
