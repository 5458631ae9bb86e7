#include "record/locks.h"

#include "record/sampler.h"
#include "record/sleepers.h"
#include "record/tripwire.h"

/* From glibc's mutex kinds, and the word in which an rwlock counts its readers. */
enum { MUTEX_IS_SHARED = 128, RWLOCK_WRITE_PHASE = 1, RWLOCK_READER_SHIFT = 3 };

static struct lock_state state_of(const void *lock, enum lock_side side)
{
    if (side == LOCK_MUTEX)
        return (struct lock_state){0, ((const pthread_mutex_t *)lock)->__data.__kind &
                                          MUTEX_IS_SHARED};
    const struct __pthread_rwlock_arch_t *fields = &((const pthread_rwlock_t *)lock)->__data;
    unsigned word = LOAD(fields->__readers);
    return (struct lock_state){
        word & RWLOCK_WRITE_PHASE ? 0 : (uint16_t)min_u64(word >> RWLOCK_READER_SHIFT, UINT16_MAX),
        fields->__shared};
}

static struct blame_event event_at(enum blame_event_kind kind, const void *lock,
                                   enum lock_side side, uint64_t cycles)
{
    return (struct blame_event){
        .kind = kind, .lock = lock, .state = state_of(lock, side), .cycles = cycles};
}

/* Gaps are geometric, so every call is a sample with the same chance, a thread's first too. */
uint32_t lock_draw_sample(struct thread *thread)
{
    bool sampled = thread->has_lock_gap || sampler_draw_lock_gap(&thread->random) == 0;
    thread->has_lock_gap = local.has_sampled_holds = true;
    local.lock_sample_gap = sampler_draw_lock_gap(&thread->random);
    return sampled ? SAMPLER_LOCK_PERIOD : 0;
}

bool lock_prepare_paused(struct attempt *attempt, const void *lock, enum lock_side side,
                         hook_frame frame)
{
    *attempt = (struct attempt){.thread = thread_enter(frame), .hold.lock = lock};
    struct hl_hold *hold = &attempt->hold;
    if (!attempt->thread)
        return false;
    if (!thread_stack_key(attempt->thread, frame, &hold->key)) {
        thread_leave(attempt->thread);
        return false;
    }
    lock_identify(hold, side);
    return true;
}

void lock_wait_begin(struct attempt *attempt, enum lock_side side, bool has_deadline,
                     struct wait *wait, hook_frame frame)
{
    struct thread *thread = attempt->thread;
    const pthread_mutex_t *lock = attempt->hold.lock;
    *wait = (struct wait){.hold = attempt->hold, .is_counted = thread_is_recording(thread)};
    /* Every wait is counted, so the gaps between samples are in calls that do not wait. */
    if (thread->attention & ATTEND_SAMPLING && wait->is_counted)
        local.lock_sample_gap = wait->hold.weight ? 0 : local.lock_sample_gap + 1;
    wait->hold.weight = 1;
    if (thread->tripwire && wait->is_counted)
        tripwire_on_wait(thread, wait->hold.key, frame);
    wait->hold.start_cycles = clock_cycles();
    wait->waiter =
        contention_join(thread, event_at(BLAME_WAITER_CAME, lock, side, wait->hold.start_cycles));
    /* For a holder whose hold is not on record. Another process's id would mean nothing. */
    bool has_owner = side == LOCK_MUTEX && !(lock->__data.__kind & MUTEX_IS_SHARED);
    waits_begin(thread, wait, HL_WAIT_NEEDS_HOLDER | (has_deadline ? HL_WAIT_HAS_DEADLINE : 0),
                has_owner ? (uint32_t)LOAD(lock->__data.__owner) : 0, frame);
}

static void count_wait(struct thread *thread, const struct hl_hold *hold, enum wait_outcome outcome,
                       uint64_t wait_ns)
{
    if (outcome == WAIT_REFUSED)
        return;
    uint64_t *values = counters_find(&thread->counters, hold->key, hold->group)->values;
    if (outcome == WAIT_TIMED_OUT) {
        values[HL_LOCK_TIMEOUTS]++;
        values[HL_LOCK_TIMEOUT_NS] += wait_ns;
    } else {
        values[HL_LOCK_ACQUISITIONS]++;
        waits_count(thread, hold, wait_ns, 0);
        thread->totals.acquisitions++;
        thread->totals.contended++;
        thread->totals.wait_ns += wait_ns;
    }
}

void lock_start_hold(struct thread *thread, struct hl_hold hold)
{
    if (!thread_is_recording(thread))
        return;
    holds_add(thread, hold);
    local.has_sampled_holds = true;
}

void lock_wait_end(struct wait *wait, enum lock_side side, enum wait_outcome outcome,
                   hook_frame frame)
{
    uint64_t end_cycles = clock_cycles(), wait_ns = waits_length_ns(wait, end_cycles);
    if (!waits_end(wait))
        return;
    outcome = wait->is_counted ? outcome : WAIT_REFUSED;
    bool acquired = outcome == WAIT_ACQUIRED;
    struct thread *thread = acquired ? waits_enter_holding(frame) : thread_enter(frame);
    waits_post_end(thread, wait,
                   event_at(acquired && thread ? BLAME_WAITER_ACQUIRED : BLAME_WAITER_GAVE_UP,
                            wait->hold.lock, side, end_cycles),
                   wait_ns);
    if (!thread)
        return;
    count_wait(thread, &wait->hold, outcome, wait_ns);
    /* Blame is left until the unlock. A long wait's is not, in case that never comes. */
    if (!acquired || (wait_ns >= LONG_WAIT_NS && contention_is_brief(wait->hold.lock)))
        contention_settle(thread, wait->hold.lock);
    if (acquired)
        lock_start_hold(thread, wait->hold);
    thread_leave(thread);
}

void lock_reader_came(const void *lock, hook_frame frame)
{
    struct thread *thread = thread_enter(frame);
    if (!thread)
        return;
    if (thread_is_recording(thread)) {
        struct blame_event event = event_at(BLAME_READER_CAME, lock, LOCK_READ, clock_cycles());
        event.state.readers -= event.state.readers > 0;
        event.tid = thread->tid;
        contention_post(thread, &event);
    }
    thread_leave(thread);
}

static bool may_be_retaken(const void *lock, enum lock_side side)
{
    return side == LOCK_MUTEX && mutex_is_marked(lock) && sleepers_need_mutex(lock);
}

void lock_tell_release(struct thread *thread, struct hl_hold *hold, enum lock_side side,
                       uint64_t end_cycles)
{
    bool is_retaken = may_be_retaken(hold->lock, side), is_awaited = contention_exists(hold->lock);
    if (is_retaken)
        sleepers_note_hold(hold, end_cycles);
    if (is_retaken || is_awaited)
        hold_sites_note_waiter(&thread->hold_sites, hold);
    if (!is_awaited)
        return;
    lock_note_release(thread, hold->lock, end_cycles);
    struct blame_event event = event_at(BLAME_RELEASED, hold->lock, side, end_cycles);
    event.key = hold->key & ~(uint64_t)HL_KEY_SHAPE_MASK;
    event.start_cycles = hold->start_cycles;
    event.tid = thread->tid;
    contention_post(thread, &event);
    /* It has lasted at least since the waiter came, whatever its site's estimate says. */
    if (hold_is_estimated(hold) && contention_last_arrival(hold->lock) > hold->start_cycles) {
        hold->start_cycles = contention_last_arrival(hold->lock);
        hold->untimed_stamp = 0;
    }
}

void lock_release_unknown(struct thread *thread, const void *lock, enum lock_side side,
                          uint32_t owner_tid, hook_frame frame)
{
    struct hl_hold hold = {.lock = lock};
    if (contention_exists(lock))
        lock_note_release(thread, lock, clock_cycles());
    if (!thread_is_recording(thread))
        return;
    if ((contention_exists(lock) || may_be_retaken(lock, side)) &&
        thread_stack_key(thread, frame, &hold.key))
        lock_tell_release(thread, &hold, side, clock_cycles());
    if (owner_tid && owner_tid != thread->tid)
        holds_announce_foreign_unlock(lock, owner_tid);
}

/* Also while paused: a server makes its locks long before anyone starts recording. */
void lock_initialised(const void *lock, enum hl_lock_kind type, hook_frame frame)
{
    struct thread *thread = thread_enter(frame);
    if (!thread)
        return;
    uint32_t node = stack_capture(&thread->unwinder, frame)->node;
    if (node != NO_STACK)
        lock_names_assign(lock, type, node, true);
    thread_leave(thread);
}

void lock_destroyed(const void *lock, hook_frame frame)
{
    struct thread *thread = thread_enter(frame);
    if (!thread)
        return;
    lock_names_forget((uintptr_t)lock, (uintptr_t)lock + 1);
    thread_leave(thread);
}
