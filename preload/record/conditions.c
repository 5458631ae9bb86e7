#include "record/conditions.h"

#include "record/locks.h"
#include "record/sleepers.h"
#include "record/tripwire.h"
#include "record/upkeep.h"

/* A woken thread takes about this long to run again, so shorter holds do not keep it waiting. */
enum { WAKING_NS = 20000 };

static void give_up_mutex(struct thread *thread, struct hl_hold *hold, const void *mutex,
                          uint64_t key)
{
    bool was_on_record = holds_take(thread, mutex, hold);
    uint64_t end_cycles = clock_cycles();
    if (was_on_record)
        holds_count_time(thread, hold, end_cycles);
    else
        *hold = (struct hl_hold){.lock = mutex,
                                 .key = hl_key_with_kind(key, HL_COUNTER_LOCK),
                                 .group = lock_names_group(mutex, HL_LOCK_MUTEX, hl_key_node(key))};
    lock_tell_release(thread, hold, LOCK_MUTEX, end_cycles);
    if (contention_exists(mutex) && contention_is_brief(mutex)) /* the mutex is still held */
        contention_settle(thread, mutex);
}

bool condition_wait_begin(struct condition_wait *wait, const void *condition, const void *mutex,
                          hook_frame frame)
{
    struct thread *thread = thread_enter(frame);
    uint64_t key = 0;
    if (!thread)
        return false;
    if (!thread_is_recording(thread) || !thread_stack_key(thread, frame, &key)) {
        lock_note_release(thread, mutex, clock_cycles());
        thread_leave(thread);
        return false;
    }
    give_up_mutex(thread, &wait->given_up, mutex, key);
    if (waits_go_on(thread, frame)) {
        thread_leave(thread);
        return false;
    }
    wait->idle = (struct wait){.hold = {.lock = mutex,
                                        .key = key | HL_KEY_WAIT_ONLY | HL_NATURE_CONDITION,
                                        .group = wait->given_up.group,
                                        .start_cycles = clock_cycles()},
                               .sleepers = sleepers_join(condition, mutex),
                               .condition = condition,
                               .is_counted = true};
    /* Signalled or timed out, it cannot return without the mutex. */
    waits_begin(thread, &wait->idle, HL_WAIT_NEEDS_HOLDER, 0, frame);
    return true;
}

/* The deadline may be on either clock, and only one can place it within the wait. */
static uint64_t cycles_at(const struct timespec *deadline, const struct wait *wait,
                          uint64_t end_cycles)
{
    uint64_t deadline_ns = (uint64_t)deadline->tv_sec * SECOND_NS + (uint64_t)deadline->tv_nsec;
    uint64_t wait_ns = waits_length_ns(wait, end_cycles);
    uint64_t late_ns = min_u64(clock_read_ns(CLOCK_MONOTONIC) - deadline_ns,
                               clock_read_ns(CLOCK_REALTIME) - deadline_ns);
    return end_cycles - (uint64_t)((unsigned __int128)(end_cycles - wait->hold.start_cycles) *
                                   min_u64(late_ns, wait_ns) / wait_ns);
}

/* Returns how long retaking the mutex took. */
static uint64_t count_retaking(struct thread *thread, const struct wait *idle,
                               uint64_t ready_cycles, uint64_t end_cycles, hook_frame frame)
{
    ready_cycles = max_u64(ready_cycles, idle->hold.start_cycles);
    if (clock_cycles_to_ns(clock_cycles_between(ready_cycles, end_cycles)) < WAKING_NS)
        return 0;
    struct recent_holds holds;
    sleepers_sum_holds(idle->hold.lock, ready_cycles, &holds);
    if (holds.total_ns < WAKING_NS)
        return 0;
    struct hl_hold mutex = idle->hold;
    mutex.key = hl_key(hl_key_context(mutex.key), hl_key_node(mutex.key), HL_COUNTER_LOCK);
    waits_count(thread, &mutex, holds.total_ns, 0);
    thread->totals.contended++;
    thread->totals.wait_ns += holds.total_ns;
    struct recent_holder longest = {0};
    for (uint32_t i = 0; i < holds.count; i++) {
        waits_charge(thread, &mutex, holds.holders[i].key, holds.holders[i].ns);
        longest = holds.holders[i].ns > longest.ns ? holds.holders[i] : longest;
    }
    waits_list_if_long(thread,
                       &(struct blame_event){.cycles = end_cycles,
                                             .key = mutex.key,
                                             .wait_ns = holds.total_ns,
                                             .group = mutex.group},
                       longest.key);
    if (thread->tripwire)
        tripwire_on_wait(thread, mutex.key, frame);
    return holds.total_ns;
}

void condition_wait_end(struct condition_wait *wait, bool woken,
                        const struct timespec *passed_deadline, hook_frame frame)
{
    const struct wait *idle = &wait->idle;
    uint64_t end_cycles = clock_cycles();
    if (!waits_end(idle))
        return;
    struct wakening wakening = {0};
    if (idle->sleepers)
        wakening = sleepers_leave(idle->sleepers, idle->hold.lock, woken);
    struct thread *thread = waits_enter_holding(frame);
    if (!thread)
        return;
    uint64_t ready_cycles = wakening.cycles;
    if (passed_deadline && idle->sleepers)
        ready_cycles =
            min_u64(ready_cycles ?: end_cycles, cycles_at(passed_deadline, idle, end_cycles));
    uint64_t idle_ns = waits_length_ns(idle, end_cycles);
    if (ready_cycles)
        idle_ns -= min_u64(idle_ns, count_retaking(thread, idle, ready_cycles, end_cycles, frame));
    waits_count_resumable(thread, &idle->hold, idle_ns, end_cycles);
    /* Some runtimes build their locks on condition variables, and the signaller is the holder. */
    if (wakening.key) {
        waits_charge(thread, &idle->hold, wakening.key, thread->last_wait.unblamed_ns);
        thread->last_wait.unblamed_ns = 0;
    }
    if (woken || passed_deadline || wait->given_up.weight)
        lock_start_hold(thread, wait->given_up);
    if (thread->attention & ATTEND_UPKEEP && thread->hold_count)
        upkeep_run(thread);
    thread_leave(thread);
}

void condition_signal(const void *condition, bool wakes_all, hook_frame frame)
{
    struct sleepers *sleepers = generation_has_started() ? sleepers_find(condition) : NULL;
    struct thread *thread = sleepers ? thread_enter(frame) : NULL;
    uint64_t key = 0;
    if (!thread)
        return;
    thread->last_wait.lock = NULL;
    bool has_stack = thread_is_recording(thread) && thread_stack_key(thread, frame, &key);
    struct wakening signal = {clock_cycles(), has_stack ? key : 0};
    thread->state->signalled = condition;
    thread->state->signal_cycles = signal.cycles;
    thread->state->signal_backlog = sleepers_signal(sleepers, wakes_all, signal);
    thread_leave(thread);
}
