/* The table behind <heaplock/heaplock.h>. */
#include "record/segments.h"
#include "record/ticks.h"
#include "record/timeline.h"
#include "sys/recorder_lock.h"

static bool is_counted_exactly(const struct thread *thread)
{
    return thread && !(thread->attention & (ATTEND_PAUSED | ATTEND_SAMPLING));
}

/* The new tick's peak starts from the live bytes, so those must be up to date. */
static bool lock_for_new_tick(struct thread *thread)
{
    peak_publish(&thread->balance);
    return recorder_lock() || thread_drop_event();
}

static void mark(const char *phase)
{
    struct thread *thread = thread_enter(HOOK_FRAME());
    if (!thread)
        return;
    if (lock_for_new_tick(thread)) {
        ticks_mark(phase);
        recorder_unlock();
    }
    thread_leave(thread);
}

static void set_recording(bool on)
{
    struct thread *thread = thread_enter(HOOK_FRAME());
    if (!thread)
        return;
    if (lock_for_new_tick(thread)) {
        ticks_switch(on);
        recorder_unlock();
    }
    thread_leave(thread);
}

static void begin(const char *name)
{
    struct thread *thread = thread_enter(HOOK_FRAME());
    if (!thread)
        return;
    segment_begin(thread, name);
    thread_leave(thread);
}

static void end(void)
{
    struct thread *thread = thread_enter(HOOK_FRAME());
    if (!thread)
        return;
    segment_end(thread);
    thread_leave(thread);
}

static bool thread_counts(struct heaplock_counts *out)
{
    struct thread *thread = thread_enter(HOOK_FRAME());
    bool exact = is_counted_exactly(thread);
    *out = exact ? thread->totals : (struct heaplock_counts){0};
    if (thread)
        thread_leave(thread);
    return exact;
}

static bool tripwire(enum heaplock_tripwire mode)
{
    struct thread *thread = thread_enter(HOOK_FRAME());
    if (!thread)
        return false;
    bool exact = is_counted_exactly(thread);
    thread->armed = (unsigned)mode <= HEAPLOCK_TRIPWIRE_ABORT ? mode : HEAPLOCK_TRIPWIRE_RECORD;
    thread_update_context(thread);
    thread_leave(thread);
    return exact;
}

static void metric(const char *name, double value)
{
    struct thread *thread = thread_enter(HOOK_FRAME());
    if (!thread)
        return;
    if (thread_is_recording(thread))
        timeline_set_metric(name, value);
    thread_leave(thread);
}

EXPORTED const struct heaplock_api heaplock_api_v1 = {
    sizeof(struct heaplock_api), mark, begin, end, thread_counts, tripwire, set_recording, metric};
