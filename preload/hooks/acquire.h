/* The shape that all lock hooks share: try first, and time a wait only if the lock is busy. */
#ifndef HOOKS_ACQUIRE_H
#define HOOKS_ACQUIRE_H

#include "record/locks.h"

#include <errno.h>
#include <time.h>

/* A family's result codes. `also_acquired` is EOWNERDEAD, or the plain success again. */
struct lock_results {
    int also_acquired, busy, timed_out;
};

#define PTHREAD_RESULTS ((struct lock_results){EOWNERDEAD, EBUSY, ETIMEDOUT})

/* A call's arguments, and the real functions behind it. 0 means success. */
struct lock_call {
    void *lock;
    enum lock_side side;
    struct lock_results results;
    int (*try)(void *lock);
    int (*wait)(const struct lock_call *call);
    clockid_t clock;
    const struct timespec *deadline;
};

/* glibc's robust, priority-inheriting and priority-ceiling kinds. Their trylock has side effects
 * that their lock has not, so they are only looked at. */
enum { MUTEX_HAS_CEILING = 64, MUTEX_UNFIT_FOR_TRYING = 16 | 32 | MUTEX_HAS_CEILING };

HOT_INLINE const struct __pthread_mutex_s *mutex_fields(const void *mutex)
{
    return &((const pthread_mutex_t *)mutex)->__data;
}

HOT_INLINE bool lock_is_reentered(const void *lock, enum lock_side side)
{
    return side == LOCK_MUTEX && mutex_fields(lock)->__count > 1;
}

HOT_INLINE bool lock_call_succeeded(const struct lock_call *call, int result)
{
    return result == 0 || result == call->results.also_acquired;
}

/* Ends an attempt with the result of a call that did not wait. */
HOT_INLINE int acquire_finish(struct attempt *attempt, const struct lock_call *call, int result)
{
    if (LIKELY(lock_call_succeeded(call, result)))
        lock_acquired(attempt, lock_is_reentered(call->lock, call->side));
    else
        lock_not_acquired(attempt, result == call->results.busy);
    return result;
}

/* These take the call by value, so that the inline path never builds it in memory. */
int acquire_by_waiting(struct attempt attempt, struct lock_call call, hook_frame frame);
int acquire_unrecorded(struct lock_call call, hook_frame frame);
int acquire_without_trying(struct lock_call call, hook_frame frame);

/* For sampling: takes a free lock unrecorded, unless this call is to be a sample. */
HOT_INLINE bool acquire_skipped(struct lock_call call)
{
    if (!local.lock_sample_gap || !options.sample_bytes ||
        (call.side == LOCK_MUTEX && mutex_fields(call.lock)->__kind & MUTEX_UNFIT_FOR_TRYING) ||
        call.try(call.lock) != 0)
        return false;
    local.lock_sample_gap--;
    return true;
}

HOT_INLINE int acquire_recorded(struct lock_call call, hook_frame frame)
{
    int result = 0;
    if (UNLIKELY(call.side == LOCK_MUTEX &&
                 mutex_fields(call.lock)->__kind & MUTEX_UNFIT_FOR_TRYING)) {
        result = acquire_without_trying(call, frame);
        KEEP_FRAME();
        return result;
    }
    bool skipped = lock_is_skipped();
    struct attempt attempt;
    if (UNLIKELY(!lock_prepare(&attempt, call.lock, call.side, skipped, frame))) {
        result = acquire_unrecorded(call, frame);
        KEEP_FRAME();
        return result;
    }
    if (LIKELY(call.try(call.lock) == 0))
        return acquire_finish(&attempt, &call, 0);
    result = acquire_by_waiting(attempt, call, frame);
    KEEP_FRAME();
    return result;
}

/* Takes a free mutex from a known stack. If false, nothing has been counted. */
HOT_INLINE bool acquire_quickly(struct lock_call call, hook_frame frame)
{
    struct attempt attempt;
    if (UNLIKELY(mutex_fields(call.lock)->__kind & MUTEX_UNFIT_FOR_TRYING) ||
        UNLIKELY(!lock_prepare_quickly(&attempt, call.lock, frame)))
        return false;
    bool is_taken = call.try(call.lock) == 0;
    if (LIKELY(is_taken))
        lock_count_acquisition(&attempt, lock_is_reentered(call.lock, call.side));
    thread_leave_quickly();
    return is_taken;
}

/* Readers share each moment of a wait, so it matters when each one came. */
HOT_INLINE int announce_reader(const struct lock_call *call, int result, hook_frame frame)
{
    if (call->side == LOCK_READ && result == 0 && contention_exists(call->lock)) {
        lock_reader_came(call->lock, frame);
        KEEP_FRAME();
    }
    return result;
}

HOT_INLINE int acquire(struct lock_call call, hook_frame frame)
{
    return announce_reader(&call, acquire_skipped(call) ? 0 : acquire_recorded(call, frame), frame);
}

HOT_INLINE int acquire_by_trying(struct lock_call call, hook_frame frame)
{
    struct attempt attempt;
    bool recorded =
        !lock_is_skipped() && lock_prepare(&attempt, call.lock, call.side, false, frame);
    int result = call.try(call.lock);
    return announce_reader(&call, recorded ? acquire_finish(&attempt, &call, result) : result,
                           frame);
}

int release_unusually(struct thread *thread, void *lock, enum lock_side side, int (*unlock)(void *),
                      hook_frame frame);

HOT_INLINE bool release_is_skipped(const void *lock, enum lock_side side)
{
    return options.sample_bytes && !local.has_sampled_holds && !lock_may_be_awaited(lock, side);
}

HOT_INLINE int release_recorded(void *lock, enum lock_side side, int (*unlock)(void *),
                                hook_frame frame)
{
    struct thread *thread = thread_enter(frame);
    if (UNLIKELY(!thread))
        return unlock(lock);
    uint32_t count = thread->hold_count;
    if (UNLIKELY(!count || thread->state->holds[count - 1].lock != lock ||
                 lock_is_reentered(lock, side) || lock_may_be_awaited(lock, side) ||
                 thread->attention & ATTEND_UPKEEP)) {
        int result = release_unusually(thread, lock, side, unlock, frame);
        KEEP_FRAME();
        return result;
    }
    struct hl_hold *hold = holds_pop(thread);
    if (hold_is_estimated(hold)) {
        thread_leave(thread);
        return unlock(lock);
    }
    uint64_t end_cycles = clock_cycles();
    int result = unlock(lock);
    holds_count_time(thread, hold, end_cycles);
    thread_leave(thread);
    return result;
}

/* Ends the thread's innermost hold, if it is of this mutex and there is nothing else to do. */
HOT_INLINE bool release_quickly(const void *mutex, hook_frame frame)
{
    struct thread *thread = thread_enter_quickly(frame);
    if (UNLIKELY(!thread))
        return false;
    const struct hl_hold *hold = thread->state->holds + thread->hold_count - 1;
    bool is_quick = LIKELY(thread->hold_count) && LIKELY(hold->lock == mutex) &&
                    LIKELY(hold_is_estimated(hold)) && LIKELY(!thread->attention) &&
                    LIKELY(!lock_is_reentered(mutex, LOCK_MUTEX)) &&
                    LIKELY(!lock_may_be_awaited(mutex, LOCK_MUTEX));
    if (is_quick)
        holds_pop(thread);
    thread_leave_quickly();
    return is_quick;
}

HOT_INLINE int release(void *lock, enum lock_side side, int (*unlock)(void *), hook_frame frame)
{
    return release_is_skipped(lock, side) ? unlock(lock)
                                          : release_recorded(lock, side, unlock, frame);
}

#endif
