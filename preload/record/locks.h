/* Lock events. The stack is found before the lock is taken, and hold time is counted after it is
 * released, so that little of the recorder's work lands in the target's critical sections. */
#ifndef RECORD_LOCKS_H
#define RECORD_LOCKS_H

#include "record/allocator.h"
#include "record/holds.h"
#include "record/lock_names.h"
#include "record/waits.h"
#include "sys/options.h"

#include <linux/futex.h>

enum lock_side { LOCK_MUTEX, LOCK_READ, LOCK_WRITE };

/* One lock call. While `thread` is set, it has been entered. */
struct attempt {
    struct thread *thread;
    struct hl_counter *counter;
    struct hold_site *skipping; /* set if the hold is to go untimed */
    struct hl_hold hold;
};

enum wait_outcome { WAIT_ACQUIRED, WAIT_TIMED_OUT, WAIT_REFUSED };

/* Under sampling: how many acquisitions this one stands for, which may be none. */
uint32_t lock_draw_sample(struct thread *thread);

HOT_INLINE enum hl_lock_kind lock_type_of(enum lock_side side)
{
    return side == LOCK_MUTEX ? HL_LOCK_MUTEX : HL_LOCK_RWLOCK;
}

/* True for the calls that sampling passes over, unless they turn out to wait. */
HOT_INLINE bool lock_is_skipped(void)
{
    if (LIKELY(!local.lock_sample_gap || !options.sample_bytes))
        return false;
    local.lock_sample_gap--;
    return true;
}

/* Completes a hold that has its lock, context and node. */
HOT_INLINE void lock_identify(struct hl_hold *hold, enum lock_side side)
{
    hold->group = lock_names_group(hold->lock, lock_type_of(side), hl_key_node(hold->key));
    hold->key |= hl_key(0, 0, HL_COUNTER_LOCK) | (side == LOCK_READ ? HL_KEY_READ_SIDE : 0);
}

/* Blame needs the true start of a hold that begins while others wait. */
HOT_INLINE struct hold_site *lock_skipping_site(const struct thread *thread,
                                                const struct hl_hold *hold)
{
    struct hold_site *site = hold_sites_skipping(&thread->hold_sites, hold->key, hold->group);
    return LIKELY(site) && LIKELY(thread->hold_count < HL_MAX_HOLDS) &&
                   !contention_exists(hold->lock)
               ? site
               : NULL;
}

/* By address, which is known long before the group is. */
HOT_INLINE size_t lock_hint_index(const void *lock)
{
    return hash_word((uintptr_t)lock) >> (64 - __builtin_ctz(STACK_CACHE_HINTS));
}

/* The usual case of the next, for a mutex. It makes no call, and on failing leaves no trace. */
HOT_INLINE bool lock_prepare_quickly(struct attempt *attempt, const void *mutex, hook_frame frame)
{
    struct thread *thread = attempt->thread = thread_enter_quickly(frame);
    if (UNLIKELY(!thread))
        return false;
    struct cached_stack *last = thread->unwinder.cache.last;
    struct known_stack *stack = LIKELY(!thread->attention) && LIKELY(!local.serving)
                                    ? stack_guess(&thread->unwinder, frame)
                                    : NULL;
    if (LIKELY(stack_is_complete(stack))) {
        uint64_t key = thread_key(thread, stack) | hl_key(0, 0, HL_COUNTER_LOCK);
        uint32_t group = lock_names_known_group(mutex, HL_LOCK_MUTEX);
        uint16_t *hint = &stack->hints[lock_hint_index(mutex)];
        attempt->counter = counters_at_hint(&thread->counters, key, group, *hint);
        if (UNLIKELY(!attempt->counter) &&
            (attempt->counter = counters_at_home(&thread->counters, key, group)))
            *hint = (uint16_t)(attempt->counter - thread->counters.current);
        if (LIKELY(attempt->counter) && LIKELY(group)) {
            attempt->hold = (struct hl_hold){mutex, key, group, .weight = 1, .counter_hint = *hint};
            attempt->skipping = lock_skipping_site(thread, &attempt->hold);
            return true;
        }
    }
    thread->unwinder.cache.last = last;
    thread_leave_quickly();
    return false;
}

/* False if the call goes unrecorded. */
HOT_INLINE bool lock_prepare(struct attempt *attempt, const void *lock, enum lock_side side,
                             bool skipped, hook_frame frame)
{
    struct thread *thread = attempt->thread = thread_enter(frame);
    if (UNLIKELY(!thread))
        return false;
    struct hl_hold *hold = &attempt->hold;
    *hold = (struct hl_hold){.lock = lock, .weight = 1};
    if (UNLIKELY(thread->attention & ATTEND_SAMPLING))
        hold->weight = skipped ? 0 : lock_draw_sample(thread);
    uint16_t *hints =
        LIKELY(thread_is_recording(thread)) ? thread_stack_key(thread, frame, &hold->key) : NULL;
    if (UNLIKELY(!hints)) {
        thread_leave(thread);
        return false;
    }
    lock_identify(hold, side);
    if (UNLIKELY(local.serving) && !allocator.is_glibc)
        hold->key |= HL_KEY_IN_ALLOCATOR | serving_size_class(local.serving);
    uint16_t *hint = &hints[lock_hint_index(lock)];
    attempt->counter = counters_find_hinted(&thread->counters, hold->key, hold->group, hint);
    hold->counter_hint = *hint;
    attempt->skipping = lock_skipping_site(thread, hold);
    return true;
}

/* A re-entry of a recursive mutex starts no new hold. */
HOT_INLINE void lock_count_acquisition(struct attempt *attempt, bool reentered)
{
    struct thread *thread = attempt->thread;
    attempt->counter->values[HL_LOCK_ACQUISITIONS] += attempt->hold.weight;
    thread->totals.acquisitions++;
    if (LIKELY(!reentered) && LIKELY(attempt->skipping))
        holds_add_untimed(thread, attempt->hold, attempt->skipping, attempt->counter);
    else if (!reentered)
        holds_add(thread, attempt->hold);
}

/* Each of the next three ends an attempt. */
HOT_INLINE void lock_acquired(struct attempt *attempt, bool reentered)
{
    lock_count_acquisition(attempt, reentered);
    thread_leave(attempt->thread);
}

HOT_INLINE void lock_not_acquired(struct attempt *attempt, bool was_busy)
{
    attempt->counter->values[HL_LOCK_FAILED_TRIES] += was_busy ? attempt->hold.weight : 0;
    thread_leave(attempt->thread);
}

/* For a call that has to wait while recording is paused. The wait is shown though not counted, so
 * that a program can be found stuck once recording starts. */
bool lock_prepare_paused(struct attempt *attempt, const void *lock, enum lock_side side,
                         hook_frame frame);
void lock_wait_begin(struct attempt *attempt, enum lock_side side, bool has_deadline,
                     struct wait *wait, hook_frame frame);
void lock_wait_end(struct wait *wait, enum lock_side side, enum wait_outcome outcome,
                   hook_frame frame);
/* For a lock that was taken by waiting. */
void lock_start_hold(struct thread *thread, struct hl_hold hold);

/* A thread that retakes a mutex after a condition wait passes no hook, but marks the lock word:
 * with 2, or in the kinds that keep their owner there, with the kernel's flag. */
HOT_INLINE bool mutex_is_marked(const pthread_mutex_t *mutex)
{
    return (unsigned)mutex->__data.__lock & (2 | FUTEX_WAITERS);
}

HOT_INLINE bool lock_may_be_awaited(const void *lock, enum lock_side side)
{
    return (side == LOCK_MUTEX && mutex_is_marked(lock)) || contention_exists(lock);
}

/* So that a waiter which saw this thread as the owner is not believed any longer. */
static inline void lock_note_release(struct thread *thread, const void *lock, uint64_t cycles)
{
    thread->state->released_cycles[hl_release_slot(lock)] = cycles;
}

/* After a read lock is taken while others wait. */
void lock_reader_came(const void *lock, hook_frame frame);
/* Before the real unlock, for those who wait. */
void lock_tell_release(struct thread *thread, struct hl_hold *hold, enum lock_side side,
                       uint64_t end_cycles);
/* For an unlock with no hold on record: one taken while paused, unsampled, or by another thread.
 * `owner_tid` is 0 if unknown. */
void lock_release_unknown(struct thread *thread, const void *lock, enum lock_side side,
                          uint32_t owner_tid, hook_frame frame);

void lock_initialised(const void *lock, enum hl_lock_kind type, hook_frame frame);
void lock_destroyed(const void *lock, hook_frame frame);

#endif
