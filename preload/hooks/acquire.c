#include "hooks/acquire.h"

#include "record/upkeep.h"

int acquire_by_waiting(struct attempt attempt, struct lock_call call, hook_frame frame)
{
    struct wait wait;
    lock_wait_begin(&attempt, call.side, call.deadline, &wait, frame);
    int result = call.wait(&call);
    lock_wait_end(&wait, call.side,
                  lock_call_succeeded(&call, result) ? WAIT_ACQUIRED
                  : result == call.results.timed_out ? WAIT_TIMED_OUT
                                                     : WAIT_REFUSED,
                  frame);
    return result;
}

int acquire_unrecorded(struct lock_call call, hook_frame frame)
{
    struct thread *thread = thread_peek();
    struct attempt attempt;
    if (!thread || local.busy || thread_is_recording(thread))
        return call.wait(&call);
    if (call.try(call.lock) == 0)
        return 0;
    return lock_prepare_paused(&attempt, call.lock, call.side, frame)
               ? acquire_by_waiting(attempt, call, frame)
               : call.wait(&call);
}

/* An owner that died has left its id in the mutex, but the kernel clears the lock word's. */
static bool is_held_by_another(const void *mutex, uint32_t tid)
{
    const struct __pthread_mutex_s *fields = mutex_fields(mutex);
    uint32_t holder =
        (uint32_t)(fields->__kind & MUTEX_HAS_CEILING ? LOAD(fields->__owner)
                                                      : LOAD(fields->__lock) & FUTEX_TID_MASK);
    return holder && holder != tid;
}

int acquire_without_trying(struct lock_call call, hook_frame frame)
{
    struct attempt attempt;
    if (!lock_prepare(&attempt, call.lock, call.side, lock_is_skipped(), frame))
        return call.wait(&call);
    if (is_held_by_another(call.lock, attempt.thread->tid))
        return acquire_by_waiting(attempt, call, frame);

    /* It may be taken meanwhile, so the thread must not stay inside the recorder. */
    uint64_t image = thread_image();
    thread_leave(attempt.thread);
    int result = call.wait(&call);
    if (image != generation_image() || !(attempt.thread = thread_enter(frame)))
        return result;
    attempt.skipping = NULL;
    attempt.counter =
        counters_find(&attempt.thread->counters, attempt.hold.key, attempt.hold.group);
    return acquire_finish(&attempt, &call, result);
}

/* Only a plain mutex lets another thread unlock it. */
static uint32_t transferable_owner(const void *lock, enum lock_side side)
{
    int kind = side == LOCK_MUTEX ? mutex_fields(lock)->__kind : MUTEX_UNFIT_FOR_TRYING;
    bool checks_owner = kind & MUTEX_UNFIT_FOR_TRYING || (kind & 3) == PTHREAD_MUTEX_RECURSIVE ||
                        (kind & 3) == PTHREAD_MUTEX_ERRORCHECK;
    return checks_owner ? 0 : (uint32_t)mutex_fields(lock)->__owner;
}

int release_unusually(struct thread *thread, void *lock, enum lock_side side, int (*unlock)(void *),
                      hook_frame frame)
{
    struct hl_hold hold = {0};
    bool releases = !lock_is_reentered(lock, side);
    bool held = releases && holds_take(thread, lock, &hold);
    uint64_t end_cycles = held ? clock_cycles() : 0;
    if (held)
        lock_tell_release(thread, &hold, side, end_cycles);
    else if (releases)
        lock_release_unknown(thread, lock, side, transferable_owner(lock, side), frame);
    int result = unlock(lock);
    if (held)
        holds_count_time(thread, &hold, end_cycles);
    contention_settle(thread, lock);
    if (thread->attention & ATTEND_UPKEEP)
        upkeep_run(thread);
    if (!thread->hold_count && thread == local.thread)
        local.has_sampled_holds = false;
    thread_leave(thread);
    return result;
}
