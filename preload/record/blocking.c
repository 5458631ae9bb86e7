#include "record/blocking.h"

#include "record/lock_names.h"
#include "record/tripwire.h"
#include "record/upkeep.h"
#include "sys/recorder_lock.h"

#include <errno.h>

/* A shorter spin is taken to have had a CPU throughout: asking would lengthen the hold after it. */
enum { SPIN_WORTH_ASKING_NS = 100000 };

static bool spins(enum hl_lock_kind kind)
{
    return kind == HL_LOCK_SPIN || kind == HL_LOCK_OPENMP || kind == HL_LOCK_CRITICAL;
}

static struct thread *enter(hook_frame frame)
{
    if (local.is_shared)
        return NULL;
    if (!local.busy)
        return thread_enter(frame);
    /* A collector's handler posts a semaphore, and then stays put, with whatever lock it holds. */
    recorder_lock_defer_signals();
    return thread_is_within(local.busy, frame) ? NULL : thread_enter(frame);
}

static uint64_t traits_of(const struct blocking *blocking)
{
    bool serves =
        local.serving && (blocking->nature == HL_NATURE_LOCK || blocking->kind == HL_LOCK_FUTEX);
    return HL_KEY_WAIT_ONLY |
           (serves ? HL_KEY_IN_ALLOCATOR | serving_size_class(local.serving) : blocking->nature);
}

bool blocking_begin(struct blocking *blocking, hook_frame frame)
{
    struct thread *thread = enter(frame);
    uint64_t key = 0;
    if (!thread)
        return false;
    bool is_counted = thread_is_recording(thread);
    bool may_be_stuck = blocking->nature != HL_NATURE_IDLE && blocking->nature != HL_NATURE_INPUT;
    if (!(is_counted || may_be_stuck) || waits_go_on(thread, frame) ||
        !thread_stack_key(thread, frame, &key)) {
        thread_leave(thread);
        return false;
    }
    int saved_errno = errno;
    if (thread->tripwire && is_counted && blocking->nature == HL_NATURE_LOCK)
        tripwire_on_wait(thread, key, frame);
    /* A program may have no other events. glibc must not be called from under its own locks. */
    if (thread->attention & ATTEND_UPKEEP && blocking->kind != HL_LOCK_LIBC)
        upkeep_run(thread);
    struct wait *wait = &blocking->wait;
    *wait = (struct wait){
        .hold = {.lock = blocking->lock,
                 .key = key | traits_of(blocking),
                 .group = lock_names_wait_only(blocking->named_after ?: blocking->lock,
                                               blocking->kind, hl_key_node(key))},
        .is_counted = is_counted};
    blocking->start_cpu_ns = spins(blocking->kind) ? clock_read_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
    wait->hold.start_cycles = clock_cycles();
    if (blocking->lock)
        wait->waiter = contention_join(
            thread, (struct blame_event){.kind = BLAME_WAITER_CAME,
                                         .lock = contention_wait_only(blocking->lock),
                                         .cycles = wait->hold.start_cycles});
    waits_begin(thread, wait, blocking->flags, 0, frame);
    errno = saved_errno;
    return true;
}

static void count(struct thread *thread, const struct blocking *blocking, uint64_t wait_ns,
                  uint64_t end_cycles)
{
    const struct hl_hold *awaited = &blocking->wait.hold;
    if (blocking->kind == HL_LOCK_FUTEX) {
        waits_count_resumable(thread, awaited, wait_ns, end_cycles);
        return;
    }
    uint64_t spun_ns = spins(blocking->kind) ? wait_ns : 0;
    if (spun_ns >= SPIN_WORTH_ASKING_NS)
        spun_ns = min_u64(spun_ns, clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - blocking->start_cpu_ns);
    waits_count(thread, awaited, wait_ns, blocking->waker)[HL_WAIT_SPUN_NS] += spun_ns;
    if (blocking->nature == HL_NATURE_LOCK) {
        thread->totals.acquisitions++;
        thread->totals.contended++;
        thread->totals.wait_ns += wait_ns;
    }
}

void blocking_end(struct blocking *blocking, enum blocking_outcome outcome, hook_frame frame)
{
    struct wait *wait = &blocking->wait;
    uint64_t end_cycles = clock_cycles(), wait_ns = waits_length_ns(wait, end_cycles);
    if (!waits_end(wait))
        return;
    int saved_errno = errno;
    bool is_lock = blocking->nature == HL_NATURE_LOCK || blocking->nature == HL_NATURE_USED_AS_LOCK;
    struct thread *thread = is_lock ? waits_enter_holding(frame) : thread_enter(frame);
    bool counts = thread && wait->is_counted && outcome != BLOCKING_NEVER_WAITED;
    bool gave_up = counts && is_lock && outcome == BLOCKING_TIMED_OUT;
    const void *ledger_lock = contention_wait_only(blocking->lock);
    wait->hold.key = (wait->hold.key & ~(uint64_t)HL_KEY_SHAPE_MASK) | traits_of(blocking);
    waits_post_end(thread, wait,
                   (struct blame_event){.kind = counts && !gave_up ? BLAME_WAITER_ACQUIRED
                                                                   : BLAME_WAITER_GAVE_UP,
                                        .lock = ledger_lock,
                                        .cycles = end_cycles},
                   wait_ns);
    if (gave_up) {
        uint64_t key = hl_key_with_kind(wait->hold.key, HL_COUNTER_LOCK);
        uint64_t *values = counters_find(&thread->counters, key, wait->hold.group)->values;
        values[HL_LOCK_TIMEOUTS]++;
        values[HL_LOCK_TIMEOUT_NS] += wait_ns;
    } else if (counts) {
        count(thread, blocking, wait_ns, end_cycles);
    }
    /* Where this thread now holds a lock, its release will do that. */
    if (thread && (!is_lock || !counts || gave_up || wait_ns >= LONG_WAIT_NS) &&
        contention_is_brief(ledger_lock))
        contention_settle(thread, ledger_lock);
    if (thread)
        thread_leave(thread);
    errno = saved_errno;
}

uint32_t blocking_before_wake(const void *lock, hook_frame frame)
{
    struct thread *thread = enter(frame);
    struct blame_event event = {.kind = BLAME_RELEASED, .lock = contention_wait_only(lock)};
    if (!thread)
        return 0;
    thread->last_wait.lock = NULL;
    if (thread_is_recording(thread) && thread_stack_key(thread, frame, &event.key)) {
        event.cycles = clock_cycles();
        event.tid = thread->tid;
        contention_post(thread, &event);
    } else {
        event.key = 0;
    }
    thread_leave(thread);
    return hl_key_node(event.key);
}

void blocking_after_wake(const void *lock, hook_frame frame)
{
    struct thread *thread = enter(frame);
    if (thread) {
        contention_settle(thread, contention_wait_only(lock));
        thread_leave(thread);
    }
}
