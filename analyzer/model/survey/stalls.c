/* Turns the times in which `record` ended no tick into each process's stalls. */
#include "model/survey/steps.h"

#include <sys/param.h>

/* As much as `record` itself lets a tick be late before it notes a stall. */
enum { LEAST_STALL_NS = 50000000 };

/* A live capture always ends in an open stall, since `record` has yet to give its next tick. */
static bool is_overdue(const struct capture *capture, const struct surveyed_image *image,
                       uint64_t since_ns, uint64_t opened_ns)
{
    uint64_t interval_ns = image->process.interval_ns;
    if (!capture->running || image->self_timed_ns)
        return true;
    return !capture->packed &&
           opened_ns > since_ns + interval_ns + MAX(interval_ns, LEAST_STALL_NS);
}

static struct stall stall_within(const struct surveyed_image *image,
                                 const struct stall_record *record)
{
    const struct process *process = &image->process;
    struct stall stall = {MAX(record->start_ns, process->start_ns), record->end_ns};
    /* If its end was not seen, nothing says how long the tick that the stall left open went on. */
    bool may_outlast = process->ending == PROCESS_RUNNING ||
                       (image->end_guessed && image->last_tick_ns >= record->start_ns);
    if (!may_outlast)
        stall.end_ns = MIN(stall.end_ns, process->end_ns);
    if (image->self_timed_ns)
        stall.end_ns = MIN(stall.end_ns, image->self_timed_ns);
    return stall;
}

void stalls_assign(struct survey *survey, const stall_records *records, uint64_t opened_ns)
{
    vec_each (image, &survey->images) {
        uint64_t last_end_ns = 0;
        vec_each (record, records) {
            if (record->end_ns == UINT64_MAX &&
                !is_overdue(survey->capture, image, record->start_ns, opened_ns))
                continue;
            struct stall stall = stall_within(image, record);
            stall.start_ns = MAX(stall.start_ns, last_end_ns);
            if (stall.start_ns >= stall.end_ns)
                continue;
            vec_push(&image->stalls, stall);
            last_end_ns = stall.end_ns;
        }
    }
}
