/* A thread's recording state, and the way in and out of the recorder. */
#ifndef RECORD_THREAD_H
#define RECORD_THREAD_H

#include "record/cpu_timer.h"
#include "record/hold_sites.h"
#include "record/peak.h"
#include "record/residency.h"
#include "record/timeline.h"
#include "stream/capture.h"
#include "sys/generation.h"
#include "sys/map.h"
#include "sys/pool.h"
#include "unwind/stack.h"

#include "heaplock/heaplock.h"

#include <pthread.h>

enum { MAX_SEGMENT_DEPTH = 64 };

/* What is needed to end the wait in a thread's state, should the thread never come back from it. */
struct open_wait {
    hook_frame frame; /* null if there is none */
    uintptr_t return_address;
    struct waiter *waiter;
    struct sleepers *sleepers;
    bool is_counted;
};

/* A runtime may block several times in one wait for one of its locks. */
struct last_wait {
    const void *lock;
    uint64_t key, end_cycles, wait_ns, unblamed_ns;
    uint32_t tick;
};

struct open_segment {
    uint32_t path;
    uint64_t start_ns;
};

/* Reasons for an event to leave the fastest path. */
enum {
    ATTEND_PAUSED = 1 << 0,
    ATTEND_SAMPLING = 1 << 1,
    ATTEND_TRIPWIRE = 1 << 2,
    ATTEND_TRIM = 1 << 3,
    ATTEND_UPKEEP = 1 << 4,
};

struct thread {
    hook_frame *busy; /* cleared on leaving */
    uint64_t context_key;
    uint32_t attention, hold_count;
    struct hl_thread_state *state; /* in the live file */
    const void *last_block;        /* for telling temporaries */
    uint64_t last_owner, gap_after_last_block;
    struct heap_balance balance;
    struct heaplock_counts totals;
    struct unwinder unwinder;
    struct counters counters;
    struct hold_sites hold_sites;

    uint32_t id, tid, tick, phase, unloads_seen, foreign_unlocks_seen;
    pthread_t handle;
    char name[16];
    uint64_t random;
    enum heaplock_tripwire armed, tripwire; /* by the C API; with the phase's as well */
    bool ending, trimming, has_sample_gap, has_lock_gap;
    bool sees_own_end;          /* so it may be the keeper of heaplock/format/presence.h */
    uint32_t upkeep_tick;       /* since when upkeep has been wanted */
    struct lock_slot *settling; /* see contention.h */
    struct unrecorded unrecorded;
    struct cpu_timer cpu_timer;

    /* Signal handlers that interrupt the recorder get a state of their own. */
    struct thread *for_handlers, *spare_for_handlers;
    hook_frame handler_frame;
    struct thread *next, *next_ending;

    struct map contexts;
    uint32_t segment_depth; /* may pass the limit, and the deeper ones are then ignored */
    struct open_wait open_wait;
    struct last_wait last_wait;
    struct pocket pocket;
    struct open_segment segments[MAX_SEGMENT_DEPTH];
    struct timeline_queue timeline;
};

/* Static TLS comes out of every thread's stack, so this stays small. */
extern INTERNAL THREAD_LOCAL struct local {
    struct thread *thread;
    hook_frame busy;          /* the hook that is inside the recorder */
    uint64_t generation_seen; /* inverted, so that a new thread never looks current */
    uint64_t control_seen;
    uint64_t serving;          /* inside the allocator: the size, plus one */
    uint64_t resizing;         /* see struct hl_layout */
    uint64_t sample_gap_bytes; /* this and the next mean nothing unless sampling */
    uint32_t lock_sample_gap;
    bool has_sampled_holds; /* may be set with none */
    bool is_shared;         /* with tasks that clone has started */
} local;

/* Values of `serving` besides a size plus one. */
#define SERVING_UNKNOWN_SIZE (UINT64_C(1) << 61)
#define SERVING_HAD_NESTED (UINT64_C(1) << 62) /* a flag: see hooks/allocation.c */
#define SERVING_FOR_NEW (UINT64_C(1) << 63)    /* a flag: see hooks/new.c */
#define SERVING_FLAGS (SERVING_HAD_NESTED | SERVING_FOR_NEW)

static inline unsigned serving_size_class(uint64_t serving)
{
    serving &= ~SERVING_FLAGS;
    return serving >= SERVING_UNKNOWN_SIZE ? HL_SIZE_CLASS_UNKNOWN : hl_size_class(serving - 1);
}

struct thread *thread_enter_slowly(hook_frame frame);

HOT_INLINE struct thread *thread_enter_quickly(hook_frame frame)
{
    if (UNLIKELY(local.busy) || UNLIKELY(local.generation_seen != ~LOAD(generation_page.word)) ||
        UNLIKELY(local.control_seen != control_word()))
        return NULL;
    local.busy = frame;
    SIGNAL_FENCE();
    if (!local.thread)
        __builtin_unreachable();
    return local.thread;
}

/* The calling thread's state, up to date; or null if this event is not to be recorded. */
HOT_INLINE struct thread *thread_enter(hook_frame frame)
{
    struct thread *thread = thread_enter_quickly(frame);
    return LIKELY(thread) ? thread : thread_enter_slowly(frame);
}

/* The image that the calling thread last entered. */
HOT_INLINE uint64_t thread_image(void)
{
    return ~local.generation_seen >> GENERATION_IMAGE_SHIFT;
}

/* The calling thread's state if it has one, without entering: for what needs no stack or counter.
 */
HOT_INLINE struct thread *thread_peek(void)
{
    generation_notice_fork();
    return thread_image() == generation_image() ? local.thread : NULL;
}

/* Whether the hook with `frame` may have been called while the one with `outer` still runs. */
bool thread_is_within(hook_frame outer, hook_frame frame);

HOT_INLINE void thread_leave(struct thread *thread)
{
    SIGNAL_FENCE();
    *thread->busy = NULL;
}

/* Only after thread_enter_quickly. */
HOT_INLINE void thread_leave_quickly(void)
{
    SIGNAL_FENCE();
    local.busy = NULL;
}

HOT_INLINE bool thread_is_recording(const struct thread *thread)
{
    return !(thread->attention & ATTEND_PAUSED);
}

/* From a new thread, before the program's code: makes its state then, and not at its first event,
 * when others may be waiting for it. `reserved` is from thread_list_reserve. */
void thread_begin(hook_frame frame, struct thread *reserved);

/* Counts the loss, and returns false. */
bool thread_drop_event(void);

/* The counter key of the thread's context and this stack. */
HOT_INLINE uint64_t thread_key(const struct thread *thread, const struct known_stack *stack)
{
    return thread->context_key | (uint64_t)stack->node << HL_KEY_NODE_SHIFT;
}

/* False if there is no stack, and so the event has been dropped. */
HOT_INLINE bool thread_has_stack(const struct known_stack *stack)
{
    return LIKELY(stack->node != NO_STACK) || thread_drop_event();
}

/* Sets the counter key of the caller's context and stack. Returns that stack's hints for
 * counters_find_hinted, or null if the event has to be dropped. */
HOT_INLINE uint16_t *thread_stack_key(struct thread *thread, hook_frame frame, uint64_t *key)
{
    struct known_stack *stack = stack_capture(&thread->unwinder, frame);
    *key = thread_key(thread, stack);
    return thread_has_stack(stack) ? stack->hints : NULL;
}

/* After the thread's segment or tripwire has changed. */
void thread_update_context(struct thread *thread);

#endif
