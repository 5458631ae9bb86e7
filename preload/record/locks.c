#include "record/locks.h"

#include "record/chores.h"
#include "record/sampler.h"
#include "record/timeline.h"
#include "record/tripwire.h"

#include "heaplock/format/wait_bucket.h"

#define LONG_WAIT_NS MILLISECOND_NS

static uint64_t with_kind(uint64_t key, enum hl_counter_kind kind)
{
    return key ^ hl_key(0, 0, hl_key_kind(key) ^ kind);
}

/* Gaps are geometric, so every call is a sample with the same chance, a thread's first too. */
static uint32_t draw_sample(struct thread *thread)
{
    bool sampled = thread->has_lock_gap || sampler_draw_lock_gap(&thread->random) == 0;
    thread->has_lock_gap = local.has_sampled_holds = true;
    local.lock_sample_gap = sampler_draw_lock_gap(&thread->random);
    return sampled ? SAMPLER_LOCK_PERIOD : 0;
}

uint32_t lock_attend(struct thread *thread, bool skipped)
{
    if (thread->attention & ATTEND_COMPRESSION && !local.serving)
        chores_compress(thread);
    if (!(thread->attention & ATTEND_SAMPLING))
        return 1;
    return skipped ? 0 : draw_sample(thread);
}

void lock_wait_begin(struct attempt *attempt, struct wait *wait, hook_frame frame)
{
    struct thread *thread = attempt->thread;
    *wait = (struct wait){.hold = attempt->hold,
                          .image = gate_image(),
                          .is_nested = thread->waiting,
                          .contender.held_before = thread->held_before_wait};
    wait->hold.weight = 1;
    if (thread->tripwire)
        tripwire_on_wait(thread, wait->hold.key, frame);
    counters_find(&thread->counters, wait->hold.key, wait->hold.group)
        ->values[HL_LOCK_OPEN_WAITS]++;
    wait->contender.start_cycles = clock_cycles();
    /* A signal handler's wait must not overwrite the notes of the one it interrupted. */
    wait->has_slot = !wait->is_nested && contention_join(&wait->contender, wait->hold.lock);
    thread->waiting = true;
    thread_leave(thread);
}

/* Shares the whole wait among its holders, the gaps between holds too. Returns the main one. */
static uint64_t charge_holders(struct thread *thread, struct wait *wait, uint64_t wait_ns)
{
    struct contender *contender = &wait->contender;
    uint64_t left_cycles = contention_measure(contender), main_holder = 0, main_cycles = 0;
    uint64_t waiter = with_kind(wait->hold.key, HL_COUNTER_BLOCKED_BY);
    for (uint32_t i = 0; i < contender->holders; i++) {
        uint64_t cycles = contender->held_before[i], holder = contention_holder(contender, i);
        if (!cycles || !hl_key_node(holder))
            continue;
        uint64_t share_ns = (uint64_t)((unsigned __int128)wait_ns * cycles / left_cycles);
        wait_ns -= share_ns;
        left_cycles -= cycles;
        counters_search(&thread->counters, waiter, wait->hold.group, hl_key_node(holder))
            ->values[0] += share_ns;
        counters_find(&thread->counters, with_kind(holder, HL_COUNTER_CAUSED), wait->hold.group)
            ->values[0] += share_ns;
        if (cycles > main_cycles) {
            main_cycles = cycles;
            main_holder = holder;
        }
    }
    return main_holder;
}

static void count_contended(struct thread *thread, struct wait *wait, uint64_t wait_ns)
{
    const struct hold *hold = &wait->hold;
    uint64_t *values = counters_find(&thread->counters, with_kind(hold->key, HL_COUNTER_WAIT),
                                     hold->group | hl_wait_bucket(wait_ns) << HL_LOCK_BITS)
                           ->values;
    values[HL_WAIT_COUNT]++;
    values[HL_WAIT_NS] += wait_ns;
    values[HL_WAIT_MAX_NS] = max_u64(values[HL_WAIT_MAX_NS], wait_ns);
    thread->totals.acquisitions++;
    thread->totals.contended++;
    thread->totals.wait_ns += wait_ns;

    uint64_t holder = wait->has_slot ? charge_holders(thread, wait, wait_ns) : 0;
    if (wait_ns >= LONG_WAIT_NS)
        timeline_put(HL_RECORD_LONG_WAIT, FIELDS(hl_key_context(hold->key), hl_key_node(hold->key),
                                                 hold->group, clock_now_ns() - wait_ns, wait_ns,
                                                 hl_key_context(holder), hl_key_node(holder)));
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

void lock_wait_end(struct wait *wait, enum wait_outcome outcome, hook_frame frame)
{
    uint64_t cycles = clock_cycles_between(wait->contender.start_cycles, clock_cycles());
    if (wait->image != gate_image())
        return; /* a signal handler forked */
    struct thread *thread = thread_enter(frame);
    if (thread)
        count_wait(thread, wait, outcome, max_u64(clock_cycles_to_ns(cycles), 1));
    if (wait->has_slot)
        contention_leave(&wait->contender);
    if (!thread)
        return;
    thread->waiting = wait->is_nested;
    if (outcome == WAIT_ACQUIRED)
        start_hold(thread, wait->hold);
    thread_leave(thread);
}

void lock_release_unknown(struct thread *thread, const void *lock, uint32_t owner_tid,
                          hook_frame frame)
{
    uint64_t key = 0;
    if (!thread_is_recording(thread))
        return;
    if (contention_exists(lock) && thread_stack_key(thread, frame, &key))
        contention_add_hold(lock, key, 0, clock_cycles());
    if (owner_tid && owner_tid != thread->tid)
        holds_announce_foreign_unlock(lock, owner_tid);
}

bool lock_idle_begin(struct wait *idle, const void *mutex, hook_frame frame)
{
    struct thread *thread = thread_enter(frame);
    if (!thread)
        return false;
    *idle = (struct wait){.image = gate_image()};
    bool recorded = thread_is_recording(thread) && thread_stack_key(thread, frame, &idle->idle_key);
    if (recorded) {
        idle->had_hold = holds_take(thread, mutex, &idle->hold);
        uint64_t now_cycles = idle->contender.start_cycles = clock_cycles();
        if (idle->had_hold)
            holds_count_time(thread, &idle->hold, now_cycles);
        else
            idle->hold.group = lock_names_group(mutex, HL_LOCK_MUTEX, hl_key_node(idle->idle_key));
        if (contention_exists(mutex))
            contention_add_hold(mutex, idle->had_hold ? idle->hold.key : idle->idle_key,
                                idle->hold.start_cycles, now_cycles);
    }
    thread_leave(thread);
    return recorded;
}

void lock_idle_end(struct wait *idle, hook_frame frame)
{
    uint64_t cycles = clock_cycles_between(idle->contender.start_cycles, clock_cycles());
    struct thread *thread = idle->image == gate_image() ? thread_enter(frame) : NULL;
    if (!thread)
        return;
    uint64_t *values = counters_find(&thread->counters, with_kind(idle->idle_key, HL_COUNTER_IDLE),
                                     idle->hold.group)
                           ->values;
    values[HL_TIMED_COUNT]++;
    values[HL_TIMED_NS] += clock_cycles_to_ns(cycles);
    if (idle->had_hold)
        start_hold(thread, idle->hold);
    thread_leave(thread);
}

/* Also while paused: a server makes its locks long before anyone starts recording. */
void lock_initialised(const void *lock, enum hl_lock_type type, hook_frame frame)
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
