/* Turns the times in which `record` ended no tick into each process's stalls. */
#include "model/loader.h"

#include <sys/param.h>

/* As much as `record` itself lets a tick be late before it notes a stall. */
enum { LEAST_STALL_NS = 50000000 };

/* A live capture always ends in an open stall, since `record` has yet to give its next tick. */
static bool is_overdue(const struct loader *loader, const struct surveyed_image *image,
                       uint64_t since_ns)
{
    const struct capture_state *state = &loader->capture;
    uint64_t interval_ns = loader_process(loader, image)->interval_ns;
    if (!state->capture->running || image->self_timed_ns)
        return true;
    return !state->capture->packed &&
           state->opened_ns > since_ns + interval_ns + MAX(interval_ns, LEAST_STALL_NS);
}

static struct stall stall_within(const struct loader *loader, const struct surveyed_image *image,
                                 const struct stall_record *record)
{
    const struct process *process = loader_process(loader, image);
    struct stall stall = {MAX(record->start_ns, process->start_ns), record->end_ns};
    if (record->end_ns == UINT64_MAX && !is_overdue(loader, image, record->start_ns))
        return (struct stall){0};
    /* If its end was not seen, nothing says how long the tick that the stall left open went on. */
    bool may_outlast = process->ending == PROCESS_RUNNING ||
                       (image->end_guessed && image->last_tick_ns >= record->start_ns);
    if (!may_outlast)
        stall.end_ns = MIN(stall.end_ns, process->end_ns);
    if (image->self_timed_ns)
        stall.end_ns = MIN(stall.end_ns, image->self_timed_ns);
    return stall;
}

void stalls_assign(struct loader *loader)
{
    struct profile *profile = loader->profile;
    vec_each (image, &loader->capture.images) {
        struct process *process = loader_process(loader, image);
        if (!process->selected)
            continue;
        process->first_stall = profile->stalls.count;
        uint64_t last_end_ns = 0;
        vec_each (record, &loader->capture.stalls) {
            struct stall stall = stall_within(loader, image, record);
            stall.start_ns = MAX(stall.start_ns, last_end_ns);
            if (stall.start_ns >= stall.end_ns)
                continue;
            vec_push(&profile->stalls, stall);
            process->stall_count++;
            last_end_ns = stall.end_ns;
        }
    }
}

const struct stall *process_stall_at(const struct profile *profile, const struct process *process,
                                     uint64_t time_ns)
{
    for (size_t low = process->first_stall, high = low + process->stall_count; low < high;) {
        size_t middle = (low + high) / 2;
        const struct stall *stall = &profile->stalls.items[middle];
        if (time_ns <= stall->start_ns)
            high = middle;
        else if (time_ns >= stall->end_ns)
            low = middle + 1;
        else
            return stall;
    }
    return NULL;
}
