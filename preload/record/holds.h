/* The locks that a thread holds, and for how long. */
#ifndef RECORD_HOLDS_H
#define RECORD_HOLDS_H

#include "record/thread.h"
#include "stream/live_file.h"
#include "sys/clock.h"

HOT_INLINE void holds_add(struct thread *thread, struct hl_hold hold)
{
    if (UNLIKELY(thread->hold_count == HL_MAX_HOLDS)) {
        recording_count_loss(HL_LOSS_HOLDS);
        return;
    }
    hold.untimed_stamp = 0;
    hold.start_cycles = clock_cycles();
    thread->state->holds[thread->hold_count++] = hold;
}

/* Needs room for it. Its estimate is counted at once, so that its end has nothing to do. */
HOT_INLINE void holds_add_untimed(struct thread *thread, struct hl_hold hold,
                                  struct hold_site *site, struct hl_counter *counter)
{
    counter->values[HL_LOCK_HOLD_NS] += site->each_ns;
    site->skips_left--;
    hold.start_cycles = thread->hold_sites.last_cycles;
    hold.untimed_stamp = thread->hold_sites.stamp;
    thread->state->holds[thread->hold_count++] = hold;
}

HOT_INLINE bool hold_is_estimated(const struct hl_hold *hold)
{
    return hold->untimed_stamp && hold->untimed_stamp == coarse_clock_stamp();
}

/* The hold lasts until the next is added, but without its lock. */
HOT_INLINE struct hl_hold *holds_pop(struct thread *thread)
{
    struct hl_hold *hold = &thread->state->holds[--thread->hold_count];
    hold->lock = NULL;
    return hold;
}

bool holds_take_outer(struct thread *thread, const void *lock, struct hl_hold *hold);

/* Removes the innermost hold of a lock. False if there is none. */
HOT_INLINE bool holds_take(struct thread *thread, const void *lock, struct hl_hold *hold)
{
    if (UNLIKELY(!thread->hold_count || thread->state->holds[thread->hold_count - 1].lock != lock))
        return holds_take_outer(thread, lock, hold);
    *hold = *holds_pop(thread);
    hold->lock = lock;
    return true;
}

void holds_count_time(struct thread *thread, struct hl_hold *hold, uint64_t end_cycles);

/* When recording pauses. */
void holds_close_all(struct thread *thread);

/* A mutex may be unlocked by a thread other than its owner, who must then forget the hold. */
void holds_announce_foreign_unlock(const void *lock, uint32_t owner_tid);
void holds_drop_foreign_unlocks(struct thread *thread);

#endif
