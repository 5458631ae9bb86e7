#include "record/thread.h"

#include "record/contention.h"
#include "record/holds.h"
#include "record/image.h"
#include "record/thread_list.h"
#include "record/ticks.h"
#include "record/waits.h"
#include "stream/presence.h"
#include "stream/stream.h"
#include "sys/clock.h"
#include "sys/kernel.h"
#include "sys/options.h"
#include "sys/recorder_lock.h"
#include "unwind/frames.h"

enum { MOST_CONTEXTS = 1 << (HL_CONTEXT_BITS - 1) }; /* the shadow map needs the top bit */

THREAD_LOCAL struct local local;

bool thread_drop_event(void)
{
    if (!recording_has_failed())
        recording_count_loss(HL_LOSS_EVENTS);
    return false;
}

static uint32_t define_context(struct thread *thread, uint64_t key, uint32_t segment)
{
    uint32_t context = 0;
    if (recorder_lock()) {
        if (thread->id && stream_next_id(HL_ID_CONTEXT) < MOST_CONTEXTS)
            context = stream_define(HL_ID_CONTEXT, HL_RECORD_CONTEXT,
                                    FIELDS(thread->id, thread->phase, segment), NULL);
        if (context)
            map_set(&thread->contexts, key, (uint64_t)thread->id << 32 | context);
        recorder_unlock();
    }
    if (!context)
        recording_count_loss(HL_LOSS_CONTEXTS);
    return context;
}

void thread_update_context(struct thread *thread)
{
    uint32_t depth = (uint32_t)min_u64(thread->segment_depth, MAX_SEGMENT_DEPTH);
    uint32_t segment = depth ? thread->segments[depth - 1].path : 0;
    uint64_t key = ((uint64_t)thread->phase << 32 | segment) + 1;
    /* The map outlives the thread, so an entry also says whose it is. */
    uint64_t known = map_find(&thread->contexts, key);
    uint32_t context =
        known && known >> 32 == thread->id ? (uint32_t)known : define_context(thread, key, segment);
    thread->context_key = hl_key(context, 0, HL_COUNTER_HEAP);

    thread->tripwire = thread->armed;
    if (tick.phase_has_tripwire && options.tripwire_action > thread->tripwire)
        thread->tripwire = options.tripwire_action;
    thread->attention &= ~(uint32_t)ATTEND_TRIPWIRE;
    thread->attention |= thread->tripwire ? ATTEND_TRIPWIRE : 0;
}

static void follow_tick(struct thread *thread, uint32_t index)
{
    bool is_new = index > thread->tick;
    if (is_new)
        counters_begin_tick(&thread->counters, thread->tick = index);
    if ((is_new || stream_backlog()) && !(thread->attention & ATTEND_UPKEEP)) {
        thread->attention |= ATTEND_UPKEEP;
        thread->upkeep_tick = thread->tick;
    }
    thread->attention |= LOAD(control->trims) != LOAD(live_header->trims_done) ? ATTEND_TRIM : 0;
    if (!tick.recording && thread->hold_count)
        holds_close_all(thread);
    thread->attention &= ~(uint32_t)ATTEND_PAUSED;
    thread->attention |= tick.recording ? 0 : ATTEND_PAUSED;
    thread->phase = tick.phase;
    thread_update_context(thread);
}

static void catch_up(struct thread *thread, uint32_t tick_index)
{
    if (thread->unloads_seen != LOAD(frames_unloads)) {
        thread->unloads_seen = LOAD(frames_unloads);
        unwinder_forget(&thread->unwinder);
    }
    holds_drop_foreign_unlocks(thread);
    follow_tick(thread, tick_index);
    residency_publish(&thread->unrecorded);
    peak_publish(&thread->balance);
}

/* A handler runs below the frame it interrupted, or on the signal stack. Anywhere else means that
 * a handler left by longjmp, and the interrupted event will never finish. */
bool thread_is_within(hook_frame outer, hook_frame frame)
{
    stack_t signal_stack = {0};
    return arch_frame_record(frame) < arch_frame_record(outer) ||
           (SYSCALL(sigaltstack, 0, &signal_stack) == 0 && signal_stack.ss_flags & SS_ONSTACK);
}

static struct thread *enter_from_handler(hook_frame frame)
{
    struct thread *outer = thread_peek();
    if (!generation_image() || recording_has_failed() || (outer && outer->trimming))
        return NULL;
    recorder_lock_defer_signals();
    if (!outer || recorder_lock_is_mine()) {
        thread_drop_event();
        return NULL;
    }
    uint64_t mask = signals_block();
    struct thread *thread =
        outer->for_handlers ? outer->for_handlers : thread_list_add_handler(outer);
    if (thread && thread->handler_frame && thread_is_within(thread->handler_frame, frame))
        thread = NULL;
    if (thread) {
        thread->handler_frame = frame;
        catch_up(thread, (uint32_t)max_u64(outer->tick, LOAD(tick.index)));
        thread->context_key = outer->context_key;
    } else {
        thread_drop_event();
    }
    signals_restore(mask);
    return thread;
}

static void recover_from_longjmp(void)
{
    recorder_lock_abandon();
    recorder_lock_defer_signals();
    if (thread_peek()) {
        unwinder_forget(&local.thread->unwinder);
        contention_abandon(local.thread);
        thread_drop_event();
    }
    local.serving = 0;
}

/* Leaves the thread behind, so that its next event comes back here. */
static void look_again(void)
{
    local.generation_seen ^= UINT64_C(1) << (GENERATION_IMAGE_SHIFT - 1);
}

static void follow_process(struct thread *thread, uint64_t image)
{
    uint64_t generation = LOAD(generation_page.word), word = control_word();
    uint32_t index = LOAD(tick.index);
    bool is_ahead = false;
    if (!ticks_are_current(word)) {
        bool locked = recorder_try_lock();
        is_ahead = !locked && ticks_make_due();
        if (locked || (!is_ahead && recorder_lock())) {
            peak_publish(&thread->balance);
            ticks_catch_up();
            generation = LOAD(generation_page.word);
            index = tick.index;
            recorder_unlock();
        }
    }
    /* The image may have been closed meanwhile, and the thread must not look current then. */
    local.generation_seen = ~(generation | image << GENERATION_IMAGE_SHIFT);
    /* Every event must come here if it has to look at the clock, or for a fork. */
    local.control_seen =
        control_is_supervised(word) && generation_fork_sign == FORK_WIPES_PAGE ? word : ~word;
    if (is_ahead || image_is_abandoned())
        look_again();
    catch_up(thread, index + is_ahead);
}

static struct thread *bring_up_to_date(bool is_event)
{
    uint64_t image = generation_image() ?: image_start() ? generation_image() : 0;
    if (!image || recording_has_failed())
        return NULL;
    struct thread *thread = thread_peek();
    if (!thread && loaded_late)
        local.serving = 0; /* it may have jumped out of the allocator under an earlier image */
    if (!thread && !(thread = thread_list_add())) {
        thread_drop_event();
        return NULL;
    }
    local.thread = thread;
    if (image_is_abandoned()) {
        image_close(thread);
        return NULL;
    }
    if (is_event && !thread->ending)
        peak_count_thread(&thread->balance, true);
    follow_process(thread, image);
    if (thread->sees_own_end && !thread->ending)
        presence_keep();
    return thread;
}

static OUT_OF_LINE struct thread *enter_after_change(hook_frame frame, bool is_event)
{
    if (local.busy && thread_is_within(local.busy, frame))
        return enter_from_handler(frame);
    if (generation_image() && recording_has_failed())
        return NULL;
    /* A handler that came now would find the thread's state half made. */
    uint64_t mask = signals_block();
    if (local.busy)
        recover_from_longjmp();
    local.busy = frame;
    struct thread *thread = bring_up_to_date(is_event);
    if (thread)
        waits_forget_if_left(thread, frame);
    else
        local.busy = NULL;
    signals_restore(mask);
    return thread;
}

struct thread *thread_enter_slowly(hook_frame frame)
{
    generation_notice_fork();
    if (loaded_late && !generation_image())
        return NULL;
    if (!local.busy && local.generation_seen == ~LOAD(generation_page.word) &&
        local.control_seen == ~control_word() && clock_coarse_ns() < tick.end_ns) {
        local.busy = frame;
        SIGNAL_FENCE();
        return local.thread;
    }
    return enter_after_change(frame, true);
}

void thread_begin(hook_frame frame, struct thread *reserved)
{
    thread_list_offer(reserved);
    struct thread *thread = enter_after_change(frame, false);
    reserved = thread_list_offer(NULL);
    if (!thread)
        return;
    thread_list_give_back(reserved);
    thread->sees_own_end = thread_list_sees_endings();
    unwinder_prepare(&thread->unwinder);
    look_again();
    thread_leave(thread);
}
