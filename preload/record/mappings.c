#include "record/mappings.h"

#include "record/allocator.h"
#include "record/ranges.h"
#include "record/sampler.h"
#include "record/upkeep.h"
#include "stream/live_file.h"
#include "sys/kernel.h"
#include "sys/loaded.h"
#include "sys/recorder_lock.h"

static bool is_for_allocator(hook_frame frame)
{
    return (local.serving && !(local.serving & SERVING_FOR_NEW)) ||
           local.sample_gap_bytes > SAMPLE_GAP_SHIELD / 2 ||
           allocator_is_all_of(module_containing(hook_caller(frame)));
}

static uint64_t find_owner(struct thread *thread, hook_frame frame)
{
    uint64_t owner = 0;
    if (is_for_allocator(frame))
        return HL_OWNER_ALLOCATOR;
    return thread_is_recording(thread) && thread_stack_key(thread, frame, &owner)
               ? owner
               : HL_OWNER_UNRECORDED;
}

static void count(struct thread *thread, uint64_t owner, enum hl_mapped_value value, uint64_t bytes)
{
    if (owner != HL_OWNER_ALLOCATOR && owner != HL_OWNER_UNRECORDED)
        counters_find(&thread->counters, hl_key_with_kind(owner, HL_COUNTER_MAPPED), 0)
            ->values[value] += bytes;
}

static void count_unmapped(void *thread, uint64_t owner, uint64_t bytes)
{
    count(thread, owner, HL_MAPPED_UNMAPPED_BYTES, bytes);
}

static bool apply(struct thread *thread, const struct remapping *change, uint64_t owner)
{
    if (!ranges_remove(change->old_start, change->old_end, change->serial, count_unmapped, thread))
        return false;
    if (change->start == change->end)
        return true;
    count(thread, owner, HL_MAPPED_BYTES, change->end - change->start);
    return ranges_remove(change->start, change->end, UINT64_MAX, count_unmapped, thread) &&
           ranges_add(change->start, change->end, owner);
}

static bool is_bare_task(void)
{
    return local.is_shared && (!thread_peek() || thread_peek()->tid != SYSCALL(gettid));
}

void mappings_count(const struct remapping *change, hook_frame frame)
{
    struct thread *thread = is_bare_task() ? NULL : thread_enter(frame);
    if (!thread)
        return;
    uint64_t owner = change->start == change->end ? HL_OWNER_UNRECORDED : find_owner(thread, frame);
    if (recorder_lock()) {
        if (!apply(thread, change, owner))
            recording_fail_with(ENOMEM);
        recorder_unlock();
    } else {
        thread_drop_event();
    }
    if (thread->attention & ATTEND_UPKEEP && owner != HL_OWNER_ALLOCATOR)
        upkeep_run(thread);
    thread_leave(thread);
}
