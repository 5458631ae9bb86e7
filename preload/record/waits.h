/* What every kind of wait shares: it shows in the thread's state while it lasts, and is then
 * counted and charged. A blocked thread is outside the recorder. */
#ifndef RECORD_WAITS_H
#define RECORD_WAITS_H

#include "record/contention.h"
#include "sys/clock.h"

/* These are also listed one by one. */
#define LONG_WAIT_NS MILLISECOND_NS

struct wait {
    struct hl_hold hold; /* what is waited for, by which stack, and since when */
    uint64_t image;
    struct waiter *waiter;     /* in a ledger, or null */
    struct sleepers *sleepers; /* of a condition variable, or null */
    struct thread *shown_in;   /* null if it interrupts another wait */
    const void *condition;
    uint32_t serial;
    bool is_counted; /* false if it began in a pause */
};

/* Shows the wait, and leaves the thread. `flags` are hl_wait_flag bits. */
void waits_begin(struct thread *thread, struct wait *wait, uint32_t flags, uint32_t owner_tid,
                 hook_frame frame);
/* As soon as the real call returns. False if the wait is no longer the caller's to count: a signal
 * handler forked, the image has ended, or it was given up for lost. */
bool waits_end(const struct wait *wait);
/* Tells its ledger, if it has one. `event` has its kind, lock, state and time. The thread may be
 * null. */
void waits_post_end(struct thread *thread, const struct wait *wait, struct blame_event event,
                    uint64_t wait_ns);
/* For a thread that has just been given a lock, which is not yet among its holds. */
struct thread *waits_enter_holding(hook_frame frame);

/* A thread that is cancelled in a wait never comes back from it, so the wait counts up to this
 * call. It takes no lock. */
void waits_note_cancellation(pthread_t handle);
/* A signal handler may also leave a wait by longjmp. When it did is not known, so that is a loss.
 */
void waits_forget_if_left(struct thread *thread, hook_frame frame);
void waits_end_with_thread(struct thread *thread);

/* Whether the caller is inside another wait, which has this time already. */
static inline bool waits_go_on(struct thread *thread, hook_frame frame)
{
    if (UNLIKELY(thread->open_wait.frame))
        waits_forget_if_left(thread, frame);
    return thread->open_wait.frame;
}

/* Returns the counter's values. `waker` is a node, or 0. */
uint64_t *waits_count(struct thread *thread, const struct hl_hold *awaited, uint64_t wait_ns,
                      uint32_t waker);
/* The same, but a wait that only resumes the thread's last one is joined to it. */
void waits_count_resumable(struct thread *thread, const struct hl_hold *awaited, uint64_t wait_ns,
                           uint64_t end_cycles);

void waits_count_blocked_by(struct thread *thread, uint64_t key, uint32_t group,
                            uint32_t holder_node, uint64_t ns);
void waits_count_caused(struct thread *thread, uint64_t holder, struct wait_label wait,
                        uint64_t ns);
/* Both of those, for a wait that no ledger follows. */
void waits_charge(struct thread *thread, const struct hl_hold *awaited, uint64_t holder,
                  uint64_t ns);
/* Takes the event that ends a wait. */
void waits_list_if_long(struct thread *thread, const struct blame_event *wait, uint64_t holder);

static inline uint64_t waits_length_ns(const struct wait *wait, uint64_t end_cycles)
{
    return max_u64(clock_cycles_to_ns(clock_cycles_between(wait->hold.start_cycles, end_cycles)),
                   1);
}

#endif
