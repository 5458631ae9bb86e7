#include "record/waits.h"

#include "record/delays.h"
#include "record/image.h"
#include "record/sleepers.h"
#include "stream/live_file.h"
#include "sys/kernel.h"

#include "heaplock/format/wait_bucket.h"

/* A runtime that finds its lock taken again spins for less than this before it blocks once more. */
enum { RESUMED_WITHIN_NS = 20000 };
enum { CANCELLATION_BITS = 8 };

static struct cancellation {
    pthread_t handle;
    uint64_t cycles;
} cancellations[1 << CANCELLATION_BITS];

void waits_begin(struct thread *thread, struct wait *wait, uint32_t flags, uint32_t owner_tid,
                 hook_frame frame)
{
    struct hl_thread_state *state = thread->state;
    wait->image = thread_image();
    hold_sites_interrupt(&thread->hold_sites);
    if (!waits_go_on(thread, frame) && thread == local.thread) {
        thread->open_wait = (struct open_wait){frame, *hook_return_slot(frame), wait->waiter,
                                               wait->sleepers, wait->is_counted};
        state->wait_flags = flags;
        state->awaited = wait->hold.lock;
        state->condition = wait->condition;
        state->wait_key = wait->hold.key;
        state->wait_start_cycles = wait->hold.start_cycles;
        state->wait_group = wait->hold.group;
        state->owner_tid = owner_tid;
        wait->shown_in = thread;
        STORE(state->wait_serial, wait->serial = state->wait_serial + 1);
    }
    thread_leave(thread);
}

static void stop_showing(struct thread *thread)
{
    STORE(thread->state->wait_serial, thread->state->wait_serial + 1);
    STORE_FENCE(); /* a reader that sees part of the next wait must see that this one has ended */
    thread->open_wait.frame = NULL;
}

bool waits_end(const struct wait *wait)
{
    generation_notice_fork();
    if (wait->image != generation_image() || image_is_abandoned() ||
        (wait->shown_in && wait->shown_in->state->wait_serial != wait->serial))
        return false;
    if (wait->shown_in)
        stop_showing(wait->shown_in);
    return true;
}

void waits_post_end(struct thread *thread, const struct wait *wait, struct blame_event event,
                    uint64_t wait_ns)
{
    event.key = wait->hold.key;
    event.waiter = wait->waiter;
    event.wait_ns = wait_ns;
    event.group = wait->hold.group;
    if (wait->waiter)
        contention_post(thread, &event);
}

struct thread *waits_enter_holding(hook_frame frame)
{
    delays_set_holding(true);
    struct thread *thread = thread_enter(frame);
    delays_set_holding(false);
    return thread;
}

static struct cancellation *cancellation_of(pthread_t handle)
{
    return &cancellations[hash_word(handle) >> (64 - CANCELLATION_BITS)];
}

void waits_note_cancellation(pthread_t handle)
{
    *cancellation_of(handle) = (struct cancellation){handle, clock_cycles()};
}

static void count_unfinished(struct thread *thread)
{
    const struct hl_thread_state *state = thread->state;
    struct cancellation cancellation = *cancellation_of(thread->handle);
    unsigned nature = hl_key_nature(state->wait_key);
    if (cancellation.handle == thread->handle && cancellation.cycles > state->wait_start_cycles)
        waits_count(thread, &(struct hl_hold){.key = state->wait_key, .group = state->wait_group},
                    clock_cycles_to_ns(cancellation.cycles - state->wait_start_cycles), 0);
    else if (nature != HL_NATURE_IDLE && nature != HL_NATURE_CONDITION && nature != HL_NATURE_INPUT)
        recording_count_loss(HL_LOSS_LEFT_WAITS);
}

static void abandon(struct thread *thread)
{
    const struct hl_thread_state *state = thread->state;
    const struct open_wait *open = &thread->open_wait;
    stop_showing(thread);
    if (open->is_counted)
        count_unfinished(thread);
    if (open->sleepers)
        sleepers_leave(open->sleepers, state->awaited, false);
    if (open->waiter)
        contention_post(NULL,
                        &(struct blame_event){.kind = BLAME_WAITER_GAVE_UP,
                                              .lock = state->wait_key & HL_KEY_WAIT_ONLY
                                                          ? contention_wait_only(state->awaited)
                                                          : state->awaited,
                                              .cycles = clock_cycles(),
                                              .key = state->wait_key,
                                              .waiter = open->waiter,
                                              .group = state->wait_group});
}

void waits_forget_if_left(struct thread *thread, hook_frame frame)
{
    const struct open_wait *open = &thread->open_wait;
    if (open->frame && !(thread_is_within(open->frame, frame) &&
                         address_is_readable((uintptr_t)hook_return_slot(open->frame)) &&
                         *hook_return_slot(open->frame) == open->return_address))
        abandon(thread);
}

void waits_end_with_thread(struct thread *thread)
{
    if (thread->open_wait.frame)
        abandon(thread);
}

static uint64_t *bucket_of(struct thread *thread, const struct hl_hold *awaited, uint64_t wait_ns,
                           uint32_t waker)
{
    return counters_search(&thread->counters, hl_key_with_kind(awaited->key, HL_COUNTER_WAIT),
                           awaited->group | hl_wait_bucket(wait_ns) << HL_LOCK_BITS, waker)
        ->values;
}

uint64_t *waits_count(struct thread *thread, const struct hl_hold *awaited, uint64_t wait_ns,
                      uint32_t waker)
{
    uint64_t *values = bucket_of(thread, awaited, wait_ns, waker);
    values[HL_WAIT_COUNT]++;
    values[HL_WAIT_NS] += wait_ns;
    values[HL_WAIT_MAX_NS] = max_u64(values[HL_WAIT_MAX_NS], wait_ns);
    return values;
}

void waits_count_resumable(struct thread *thread, const struct hl_hold *awaited, uint64_t wait_ns,
                           uint64_t end_cycles)
{
    struct last_wait *last = &thread->last_wait;
    if (last->lock != awaited->lock || last->key != awaited->key ||
        clock_cycles_to_ns(clock_cycles_between(last->end_cycles, awaited->start_cycles)) >
            RESUMED_WITHIN_NS)
        *last = (struct last_wait){.lock = awaited->lock, .key = awaited->key};
    /* An earlier tick's count must stand, or a range of time could have a negative one. */
    uint64_t earlier_ns = last->tick == thread->tick ? last->wait_ns : 0;
    if (earlier_ns)
        bucket_of(thread, awaited, earlier_ns, 0)[HL_WAIT_COUNT]--;
    waits_count(thread, awaited, earlier_ns + wait_ns, 0)[HL_WAIT_NS] -= earlier_ns;
    last->tick = thread->tick;
    last->wait_ns = earlier_ns + wait_ns;
    last->unblamed_ns += wait_ns;
    last->end_cycles = end_cycles;
}

void waits_count_blocked_by(struct thread *thread, uint64_t key, uint32_t group,
                            uint32_t holder_node, uint64_t ns)
{
    counters_search(&thread->counters, hl_key_with_kind(key, HL_COUNTER_BLOCKED_BY), group,
                    holder_node)
        ->values[0] += ns;
}

void waits_count_caused(struct thread *thread, uint64_t holder, struct wait_label wait, uint64_t ns)
{
    uint64_t key = hl_key(hl_key_context(holder), hl_key_node(holder), HL_COUNTER_CAUSED);
    bool is_wait_only = wait.key & HL_KEY_WAIT_ONLY;
    counters_search(&thread->counters,
                    is_wait_only ? key | HL_KEY_WAIT_ONLY | hl_key_nature(wait.key) : key,
                    wait.group, is_wait_only ? hl_key_node(wait.key) : 0)
        ->values[0] += ns;
}

void waits_charge(struct thread *thread, const struct hl_hold *awaited, uint64_t holder,
                  uint64_t ns)
{
    if (!ns || !hl_key_node(holder))
        return;
    waits_count_blocked_by(thread, awaited->key, awaited->group, hl_key_node(holder), ns);
    waits_count_caused(thread, holder, wait_label(awaited->key, awaited->group), ns);
}

/* Idling would use up the allowance of such records. */
void waits_list_if_long(struct thread *thread, const struct blame_event *wait, uint64_t holder)
{
    if (wait->wait_ns < LONG_WAIT_NS || hl_key_nature(wait->key) == HL_NATURE_IDLE)
        return;
    uint64_t ago_ns = clock_cycles_to_ns(clock_cycles_between(wait->cycles, clock_cycles()));
    timeline_put(&thread->timeline, HL_RECORD_LONG_WAIT,
                 FIELDS(hl_key_context(wait->key), hl_key_node(wait->key), wait->group,
                        clock_now_ns() - ago_ns - wait->wait_ns, wait->wait_ns,
                        hl_key_context(holder), hl_key_node(holder), hl_key_traits(wait->key)));
}
