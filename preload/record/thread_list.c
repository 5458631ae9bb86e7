#include "record/thread_list.h"

#include "record/holds.h"
#include "record/ticks.h"
#include "record/upkeep.h"
#include "record/waits.h"
#include "stream/presence.h"
#include "stream/stream.h"
#include "sys/clock.h"
#include "sys/kernel.h"
#include "sys/memory.h"
#include "sys/options.h"
#include "sys/recorder_lock.h"
#include "sys/text.h"

#include <string.h>
#include <sys/prctl.h>

enum { ENDING_CHECKS = 8, CROWD_THREADS = 64, MAX_THREAD_IDS = 1 << 26 };

static PER_IMAGE struct {
    struct thread *all, *rover;
    struct thread *first_ending, *last_ending;
    long pid;
} thread_list;

static pthread_key_t exit_key;
static bool has_exit_key;
static THREAD_LOCAL struct thread *offered;

static void queue_as_ending(struct thread *thread)
{
    thread->next_ending = NULL;
    *(thread_list.first_ending ? &thread_list.last_ending->next_ending
                               : &thread_list.first_ending) = thread;
    thread_list.last_ending = thread;
}

static void count_threads(int change)
{
    tick.threads += (uint32_t)change;
    recorder_lock_count_threads(tick.threads);
    if (tick.threads == CROWD_THREADS)
        memory_expect_crowd();
}

/* Other destructors, and libc itself, may still allocate on this thread, so it keeps its state. */
static void retire(struct thread *thread)
{
    thread->ending = thread->balance.eager = true;
    cpu_timer_stop(&thread->cpu_timer);
    waits_end_with_thread(thread);
    peak_publish(&thread->balance);
    counters_shrink(&thread->counters);
    timeline_flush(&thread->timeline);
    unwinder_shrink(&thread->unwinder);
    if (thread->id)
        stream_put(HL_RECORD_THREAD_END, FIELDS(thread->id, clock_now_ns()), NULL);
    peak_count_thread(&thread->balance, false);
    count_threads(-1);
    queue_as_ending(thread);
}

static void set_name(struct thread *thread, const char *name)
{
    if (strcmp(name, thread->name) == 0)
        return;
    struct text copy = TEXT_IN(thread->name);
    text_add(&copy, name);
    if (thread->id)
        stream_put(HL_RECORD_THREAD_NAME, FIELDS(thread->id), thread->name);
}

static void on_thread_exit(void *unused)
{
    (void)unused;
    struct thread *thread = thread_enter(HOOK_FRAME());
    if (!thread)
        return;
    char name[sizeof thread->name] = "";
    SYSCALL(prctl, PR_GET_NAME, name);
    if (thread == local.thread && !thread->ending && recorder_lock()) {
        set_name(thread, name);
        retire(thread);
        recorder_unlock();
    }
    if (presence_resign())
        generation_announce_change();
    upkeep_compress();
    thread_leave(thread);
}

void thread_list_init(void)
{
    /* Setting a later key would allocate. */
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0 && exit_key < 32;
}

bool thread_list_sees_endings(void)
{
    return has_exit_key;
}

static bool is_gone(const struct thread *thread)
{
    return !thread->tid || SYSCALL(tgkill, thread_list.pid, thread->tid, 0) == -ESRCH;
}

static struct thread *find_vacated(void)
{
    /* A thread whose first event came after its destructors has never said that it was ending. */
    thread_list.rover =
        thread_list.rover && thread_list.rover->next ? thread_list.rover->next : thread_list.all;
    if (thread_list.rover && !thread_list.rover->ending && is_gone(thread_list.rover))
        retire(thread_list.rover);
    for (int i = 0; i < ENDING_CHECKS && thread_list.first_ending; i++) {
        struct thread *thread = thread_list.first_ending;
        thread_list.first_ending = thread->next_ending;
        if (is_gone(thread) && counters_flush(&thread->counters))
            return thread;
        queue_as_ending(thread);
    }
    return NULL;
}

static struct thread *create(void)
{
    struct thread *thread = memory_keep(sizeof *thread);
    /* The map gets its memory now, so that no page fault comes while the thread is enlisted. */
    if (!thread || !map_set(&thread->contexts, 1, 0)) {
        recording_fail_with(ENOMEM);
        return NULL;
    }
    thread->state =
        live_file_add_area(HL_AREA_THREAD, sizeof *thread->state, sizeof *thread->state);
    return thread->state && counters_create(&thread->counters) ? thread : NULL;
}

/* Needs no lock. Its page faults and system calls are most of what a new thread costs. */
static bool prepare(struct thread *thread)
{
    thread->tick = LOAD(tick.index);
    if (!counters_start(&thread->counters, thread->tick))
        return false;
    while (thread->hold_count)
        holds_pop(thread);
    memset(thread->state->taken, 0, sizeof thread->state->taken);
    thread->last_wait.lock = NULL;
    thread->segment_depth = 0;
    thread->state->turn_count = thread->state->python_state = 0;
    thread->unwinder.python.shown_state = &thread->state->python_state;
    thread->last_block = NULL;
    thread->gap_after_last_block = 0;
    thread->totals = (struct heaplock_counts){0};
    thread->balance = (struct heap_balance){0};
    thread->armed = HEAPLOCK_TRIPWIRE_OFF;
    thread->trimming = false;
    thread->has_sample_gap = thread->has_lock_gap = false;
    thread->attention = options.sample_bytes ? ATTEND_SAMPLING : 0;
    thread->tid = (uint32_t)SYSCALL(gettid);
    thread->sees_own_end = has_exit_key && thread->tid == thread_list.pid;
    thread->handle = pthread_self();
    thread->random = hash_word(clock_cycles()) ^ thread->tid;
    unwinder_forget(&thread->unwinder);
    bounds_start(&thread->unwinder.last_walk.bounds, thread->tid == thread_list.pid);
    return true;
}

/* It counts as ending until it is enlisted, so nothing else looks at it. */
static struct thread *find_or_create(long pid)
{
    if (thread_list.pid && thread_list.pid != pid)
        return NULL; /* a vfork child, whose id would pass for its parent thread's */
    thread_list.pid = pid;
    struct thread *thread = find_vacated();
    if (!thread && (thread = create())) {
        thread->ending = true;
        thread->next = thread_list.all;
        thread_list.all = thread;
    }
    return thread;
}

static void enlist(struct thread *thread)
{
    thread->ending = false;
    thread->busy = &local.busy;
    thread->id = stream_next_id(HL_ID_THREAD) < MAX_THREAD_IDS
                     ? stream_define(HL_ID_THREAD, HL_RECORD_THREAD,
                                     FIELDS(thread->tid, clock_now_ns()), thread->name)
                     : 0;
    thread->state->thread = thread->id;
    thread->state->tid = thread->tid;
    if (thread->for_handlers) {
        thread->spare_for_handlers = thread->for_handlers;
        thread->for_handlers = NULL;
    }
    count_threads(1);
    thread->phase = tick.phase;
    thread_update_context(thread);
}

struct thread *thread_list_reserve(void)
{
    /* A preempted holder gets no CPU while new threads keep coming, so their creator waits. */
    if (!recorder_lock())
        return NULL;
    struct thread *thread = find_or_create(thread_list.pid);
    recorder_unlock();
    return thread;
}

void thread_list_give_back(struct thread *reserved)
{
    if (reserved && recorder_lock()) {
        reserved->tid = 0;
        queue_as_ending(reserved);
        recorder_unlock();
    }
}

struct thread *thread_list_offer(struct thread *reserved)
{
    return EXCHANGE(offered, reserved);
}

struct thread *thread_list_add(void)
{
    struct thread *thread = thread_list_offer(NULL);
    if (!thread && recorder_lock()) {
        thread = find_or_create(SYSCALL(getpid));
        recorder_unlock();
    }
    if (!thread || !prepare(thread))
        return NULL;
    SYSCALL(prctl, PR_GET_NAME, thread->name);
    if (!recorder_lock())
        return NULL;
    enlist(thread);
    recorder_unlock();
    cpu_timer_start(&thread->cpu_timer, thread->unwinder.last_walk.bounds, thread->random);
    if (has_exit_key)
        pthread_setspecific(exit_key, thread);
    local.sample_gap_bytes = local.lock_sample_gap = 0;
    local.has_sampled_holds = false;
    return thread;
}

struct thread *thread_list_add_handler(struct thread *outer)
{
    if (!recorder_lock())
        return NULL;
    struct thread *thread = outer->spare_for_handlers ? outer->spare_for_handlers : create();
    if (thread && prepare(thread)) {
        thread->busy = &thread->handler_frame;
        thread->handler_frame = NULL;
        thread->balance.eager = true;
        thread->id = outer->id;
        memcpy(thread->name, outer->name, sizeof thread->name);
        outer->for_handlers = thread;
    }
    recorder_unlock();
    return outer->for_handlers;
}

/* The kernel compares the word, since a thread's storage may be gone by the time it is read. */
uint32_t thread_list_find_busy(uint32_t jumped_tid)
{
    uint32_t unused = 0;
    for (const struct thread *thread = thread_list.all; thread; thread = thread->next) {
        if (!thread->busy ||
            SYSCALL(futex, thread->busy, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &unused, 0) != -EAGAIN ||
            is_gone(thread))
            continue;
        if ((uint32_t)thread->tid != jumped_tid)
            return (uint32_t)thread->tid;
        *thread->busy = NULL;
    }
    return 0;
}

void thread_list_check_name(struct thread *thread)
{
    char name[sizeof thread->name] = "";
    SYSCALL(prctl, PR_GET_NAME, name);
    if (strcmp(name, thread->name) != 0 && recorder_try_lock()) {
        set_name(thread, name);
        recorder_unlock();
    }
}

void thread_list_rename(struct thread *caller, pthread_t handle, const char *name)
{
    if (!recorder_lock())
        return;
    struct thread *thread = pthread_equal(caller->handle, handle) ? caller : thread_list.all;
    while (thread && (thread->ending || !pthread_equal(thread->handle, handle)))
        thread = thread->next;
    if (thread)
        set_name(thread, name);
    recorder_unlock();
}
