/* Locks and the like that are seen only when they make a thread wait: futexes, semaphores,
 * barriers, spin locks. A call that does not block finds no stack and counts nothing. Whoever lets
 * a waiter go is charged for the time since the last did.
 *
 * Signal handlers may make these calls, so they never enter a recorder that they have interrupted.
 */
#ifndef RECORD_BLOCKING_H
#define RECORD_BLOCKING_H

#include "record/waits.h"

/* The caller sets the first five. */
struct blocking {
    const void *lock;
    enum hl_lock_kind kind;
    enum hl_wait_nature nature; /* may change up to the end */
    uint32_t flags;             /* hl_wait_flag bits */
    const void *named_after;    /* an address to name it by, if not its own */
    uint32_t waker;             /* a node for the counter, which the caller may set by the end */
    uint64_t start_cpu_ns;
    struct wait wait;
};

enum blocking_outcome { BLOCKING_WAITED, BLOCKING_TIMED_OUT, BLOCKING_NEVER_WAITED };

/* False if it goes unrecorded. Neither changes errno. */
bool blocking_begin(struct blocking *blocking, hook_frame frame);
void blocking_end(struct blocking *blocking, enum blocking_outcome outcome, hook_frame frame);

HOT_INLINE bool blocking_is_awaited(const void *lock)
{
    return contention_exists(contention_wait_only(lock));
}

/* Around the real call that lets a waiter go. The first returns the caller's node, or 0. */
uint32_t blocking_before_wake(const void *lock, hook_frame frame);
void blocking_after_wake(const void *lock, hook_frame frame);

/* A thread that lets go of a lock has had it, so its next wait is a new one. */
HOT_INLINE void blocking_end_last_wait(void)
{
    struct thread *thread = thread_peek();
    if (thread)
        thread->last_wait.lock = NULL;
}

/* The newest few of these locks that a thread has taken, and not let go of. */
HOT_INLINE size_t taken_place(const struct hl_thread_state *state, const void *lock)
{
    size_t place = 0;
    while (place < HL_MAX_TAKEN - 1 && state->taken[place] && state->taken[place] != lock)
        place++;
    return place;
}

HOT_INLINE void taken_add(const void *lock)
{
    struct thread *thread = thread_peek();
    if (UNLIKELY(!thread))
        return;
    const void **taken = thread->state->taken, *moved = lock;
    for (size_t place = 0; place < HL_MAX_TAKEN; place++) {
        const void *next = taken[place];
        taken[place] = moved;
        if (!next || next == lock)
            return;
        moved = next;
    }
}

/* False if it is not among them. */
HOT_INLINE bool taken_remove(const void *lock)
{
    struct thread *thread = thread_peek();
    if (UNLIKELY(!thread))
        return false;
    const void **taken = thread->state->taken;
    size_t place = taken_place(thread->state, lock);
    if (taken[place] != lock)
        return false;
    for (; place < HL_MAX_TAKEN - 1 && taken[place + 1]; place++)
        taken[place] = taken[place + 1];
    taken[place] = NULL;
    return true;
}

#endif
