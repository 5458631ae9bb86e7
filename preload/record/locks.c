#include "record/locks.h"

#include "record/delays.h"
#include "record/sampler.h"
#include "record/tripwire.h"
#include "record/upkeep.h"

#include "heaplock/format/wait_bucket.h"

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

void lock_wait_begin(struct attempt *attempt, enum lock_side side, struct wait *wait,
                     hook_frame frame)
{
    struct thread *thread = attempt->thread;
    *wait = (struct wait){.hold = attempt->hold, .side = side, .image = generation_image()};
    /* Every wait is counted, so the gaps between samples are in calls that do not wait. */
    if (thread->attention & ATTEND_SAMPLING)
        local.lock_sample_gap = wait->hold.weight ? 0 : local.lock_sample_gap + 1;
    wait->hold.weight = 1;
    if (thread->tripwire)
        tripwire_on_wait(thread, wait->hold.key, frame);
    counters_find(&thread->counters, wait->hold.key, wait->hold.group)
        ->values[HL_LOCK_OPEN_WAITS]++;
    wait->start_cycles = clock_cycles();
    wait->waiter =
        contention_join(event_at(BLAME_WAITER_CAME, wait->hold.lock, side, wait->start_cycles));
    thread_leave(thread);
}

static void count_contended(struct thread *thread, struct wait *wait, uint64_t wait_ns)
{
    const struct hold *hold = &wait->hold;
    uint64_t *values =
        counters_find(&thread->counters, hl_key_with_kind(hold->key, HL_COUNTER_WAIT),
                      hold->group | hl_wait_bucket(wait_ns) << HL_LOCK_BITS)
            ->values;
    values[HL_WAIT_COUNT]++;
    values[HL_WAIT_NS] += wait_ns;
    values[HL_WAIT_MAX_NS] = max_u64(values[HL_WAIT_MAX_NS], wait_ns);
    thread->totals.acquisitions++;
    thread->totals.contended++;
    thread->totals.wait_ns += wait_ns;
}

static void count_wait(struct thread *thread, struct wait *wait, enum wait_outcome outcome,
                       uint64_t wait_ns)
{
    uint64_t *values = counters_find(&thread->counters, wait->hold.key, wait->hold.group)->values;
    values[HL_LOCK_OPEN_WAITS]--;
    if (outcome == WAIT_TIMED_OUT) {
        values[HL_LOCK_TIMEOUTS]++;
        values[HL_LOCK_TIMEOUT_NS] += wait_ns;
    } else if (outcome == WAIT_ACQUIRED) {
        values[HL_LOCK_ACQUISITIONS]++;
        count_contended(thread, wait, wait_ns);
    }
}

static void start_hold(struct thread *thread, struct hold hold)
{
    if (!thread_is_recording(thread))
        return;
    holds_add(thread, hold);
    local.has_sampled_holds = true;
}

static void post_wait(const struct wait *wait, enum wait_outcome outcome, uint64_t end_cycles,
                      uint64_t wait_ns)
{
    struct blame_event event =
        event_at(outcome == WAIT_ACQUIRED ? BLAME_WAITER_ACQUIRED : BLAME_WAITER_GAVE_UP,
                 wait->hold.lock, wait->side, end_cycles);
    event.key = wait->hold.key;
    event.waiter = wait->waiter;
    event.wait_ns = wait_ns;
    event.group = wait->hold.group;
    contention_post(&event);
}

/* For a thread that has just been given a lock, which is not yet among its holds. */
static struct thread *enter_holding(hook_frame frame)
{
    delays_set_holding(true);
    struct thread *thread = thread_enter(frame);
    delays_set_holding(false);
    return thread;
}

void lock_wait_end(struct wait *wait, enum wait_outcome outcome, hook_frame frame)
{
    uint64_t end_cycles = clock_cycles();
    uint64_t wait_ns =
        max_u64(clock_cycles_to_ns(clock_cycles_between(wait->start_cycles, end_cycles)), 1);
    generation_notice_fork();
    if (wait->image != generation_image())
        return; /* a signal handler forked */
    struct thread *thread = outcome == WAIT_ACQUIRED ? enter_holding(frame) : thread_enter(frame);
    if (wait->waiter)
        post_wait(wait, thread ? outcome : WAIT_REFUSED, end_cycles, wait_ns);
    if (!thread)
        return;
    count_wait(thread, wait, outcome, wait_ns);
    /* Blame is left until the unlock. A long wait's is not, in case that never comes. */
    if (outcome != WAIT_ACQUIRED ||
        (wait_ns >= LONG_WAIT_NS && contention_is_brief(wait->hold.lock)))
        contention_settle(thread, wait->hold.lock);
    if (outcome == WAIT_ACQUIRED)
        start_hold(thread, wait->hold);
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
        contention_post(&event);
    }
    thread_leave(thread);
}

void lock_post_release(const struct thread *thread, const struct hold *hold, enum lock_side side,
                       uint64_t end_cycles)
{
    struct blame_event event = event_at(BLAME_RELEASED, hold->lock, side, end_cycles);
    event.key = hold->key & ~(uint64_t)HL_KEY_SHAPE_MASK;
    event.start_cycles = hold->start_cycles;
    event.tid = thread->tid;
    contention_post(&event);
}

void lock_release_unknown(struct thread *thread, const void *lock, enum lock_side side,
                          uint32_t owner_tid, hook_frame frame)
{
    struct hold hold = {.lock = lock};
    if (!thread_is_recording(thread))
        return;
    if (contention_exists(lock) && thread_stack_key(thread, frame, &hold.key))
        lock_post_release(thread, &hold, side, clock_cycles());
    if (owner_tid && owner_tid != thread->tid)
        holds_announce_foreign_unlock(lock, owner_tid);
}

bool lock_idle_begin(struct wait *idle, const void *mutex, hook_frame frame)
{
    struct thread *thread = thread_enter(frame);
    if (!thread)
        return false;
    *idle = (struct wait){.image = generation_image()};
    bool recorded = thread_is_recording(thread) && thread_stack_key(thread, frame, &idle->idle_key);
    if (recorded) {
        idle->had_hold = holds_take(thread, mutex, &idle->hold);
        idle->start_cycles = clock_cycles();
        if (idle->had_hold)
            holds_count_time(thread, &idle->hold, idle->start_cycles);
        else
            idle->hold = (struct hold){
                .lock = mutex,
                .key = idle->idle_key,
                .group = lock_names_group(mutex, HL_LOCK_MUTEX, hl_key_node(idle->idle_key))};
        if (contention_exists(mutex)) {
            lock_post_release(thread, &idle->hold, LOCK_MUTEX, idle->start_cycles);
            if (contention_is_brief(mutex)) /* the mutex is still held */
                contention_settle(thread, mutex);
        }
    }
    thread_leave(thread);
    return recorded;
}

void lock_idle_end(struct wait *idle, hook_frame frame)
{
    uint64_t cycles = clock_cycles_between(idle->start_cycles, clock_cycles());
    struct thread *thread = idle->image == generation_image() ? enter_holding(frame) : NULL;
    if (!thread)
        return;
    uint64_t *values =
        counters_find(&thread->counters, hl_key_with_kind(idle->idle_key, HL_COUNTER_IDLE),
                      idle->hold.group)
            ->values;
    values[HL_TIMED_COUNT]++;
    values[HL_TIMED_NS] += clock_cycles_to_ns(cycles);
    if (idle->had_hold)
        start_hold(thread, idle->hold);
    if (thread->attention & ATTEND_UPKEEP && thread->hold_count)
        upkeep_run(thread);
    thread_leave(thread);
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
