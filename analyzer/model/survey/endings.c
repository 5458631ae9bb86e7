/* How and when each process ended, from what it wrote and what `record` saw. */
#include "model/survey/steps.h"

#include <sys/wait.h>

/* What `record` saw belongs to the pid's last image, unless that went on to an unrecorded one. */
void endings_take_exit(struct survey *survey, const struct exit_record *exit)
{
    struct surveyed_image *last = NULL;
    raise_to(&survey->end_ns, exit->time_ns);
    vec_each (image, &survey->images)
        if (image->process.pid == exit->pid &&
            pid_namespaces_match(image->process.pid_namespace, exit->pid_namespace))
            last = image;
    if (!last || last->summary.ending == HL_ENDING_EXEC)
        return;
    int status = (int)exit->wait_status;
    last->process.end_ns = exit->time_ns;
    last->process.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    last->process.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static enum process_ending ending_of(const struct surveyed_image *image,
                                     const struct process *process, bool replaced)
{
    if (process->signal)
        return PROCESS_KILLED;
    if (image->summary.ending == HL_ENDING_EXIT || process->exit_status >= 0)
        return PROCESS_EXITED;
    if (replaced)
        return PROCESS_EXECED;
    if (image->file->alive)
        return PROCESS_RUNNING;
    if (image->summary.ending == HL_ENDING_EXEC)
        return PROCESS_EXECED;
    if (image->summary.ending == HL_ENDING_DETACH)
        return PROCESS_DETACHED;
    return image->summary_lost || image->summary.failure ? PROCESS_UNKNOWN : PROCESS_KILLED;
}

/* `replaced` is whether its process has a later image. */
static void settle_ending(struct surveyed_image *image, bool replaced)
{
    struct process *process = &image->process;
    process->ending = ending_of(image, process, replaced);
    if (image->summary.ending == HL_ENDING_EXIT && !process->signal)
        process->exit_status = (int)(image->summary.exit_status & 0xff);
    if (image->summary.end_ns)
        process->end_ns = image->summary.end_ns;
    image->end_guessed = !process->end_ns;
    if (image->end_guessed) {
        /* With nothing seen after the last tick, all that is known is when its events ended by. */
        bool seen_later = image->last_seen_ns > image->last_tick_ns;
        process->end_ns =
            seen_later ? image->last_seen_ns : image->last_tick_ns + process->interval_ns;
    }
    raise_to(&process->end_ns, process->start_ns);
    raise_to(&process->cpu_ns, image->summary.end_cpu_ns);
    if (process->is_attached) {
        image->earlier_cpu_ns = process->start_cpu_ns;
        process->cpu_ns -= process->start_cpu_ns;
        process->start_cpu_ns = 0;
    }
    vec_each (thread, &image->threads) {
        thread->end_ns = thread->end_ns ?: process->end_ns;
        raise_to(&thread->end_ns, thread->start_ns);
    }
}

void endings_settle(struct survey *survey)
{
    struct id_map pids = {0};
    for (size_t i = survey->images.count; i-- > 0;) {
        struct surveyed_image *image = &survey->images.items[i];
        settle_ending(image, id_map_find(&pids, image->process.distinct_pid) != 0);
        id_map_intern(&pids, image->process.distinct_pid, 1);
        raise_to(&survey->end_ns, image->process.end_ns);
    }
    id_map_free(&pids);
    raise_to(&survey->end_ns, survey->start_ns);
}
