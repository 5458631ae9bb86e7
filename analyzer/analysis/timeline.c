#include "analysis/timeline.h"

#include <sys/param.h>

uint64_t timeline_end_ns(const struct timeline *timeline)
{
    return MAX(timeline->total.end_ns, timeline->from_ns + 1);
}

static int compare_image(const void *image, const void *process)
{
    uint32_t a = *(const uint32_t *)image, b = ((const struct timeline_process *)process)->image;
    return (a > b) - (a < b);
}

const struct timeline_process *timeline_find_process(const struct timeline *timeline,
                                                     uint32_t image)
{
    return timeline->processes.count
               ? bsearch(&image, timeline->processes.items, timeline->processes.count,
                         sizeof *timeline->processes.items, compare_image)
               : NULL;
}

const struct timeline_process *timeline_leading_process(const struct timeline *timeline)
{
    const struct timeline_process *leader = &timeline->total;
    size_t most = 0;
    vec_each (process, &timeline->processes) {
        size_t spans = process->phases.count + process->pauses.count;
        if (spans > most) {
            most = spans;
            leader = process;
        }
    }
    return leader;
}

size_t timeline_interval_at(const struct timeline *timeline, const struct timeline_process *process,
                            uint64_t time_ns)
{
    size_t index =
        MAX((time_ns - timeline->from_ns) / timeline->interval_ns, process->first_interval);
    return MIN(index - process->first_interval, process->intervals.count - 1);
}

/* The index of the first span that ends after a time. */
static size_t first_span_past(const timeline_spans *spans, uint64_t time_ns)
{
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans->items[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const char *timeline_phase_of(const struct timeline_process *process,
                              const struct timeline_interval *interval)
{
    size_t index = first_span_past(&process->phases, interval->end_ns - 1);
    bool within =
        index < process->phases.count && process->phases.items[index].start_ns < interval->end_ns;
    return within ? process->phases.items[index].name : NULL;
}

static void free_tracks(timeline_tracks *tracks)
{
    vec_each (track, tracks) {
        free(track->name);
        free(track->values);
    }
    vec_free(tracks);
}

static void free_process(struct timeline_process *process)
{
    vec_each (phase, &process->phases)
        free(phase->name);
    free_tracks(&process->metrics);
    free_tracks(&process->segments);
    vec_free(&process->phases);
    vec_free(&process->pauses);
    vec_free(&process->intervals);
    vec_free(&process->trims);
    free(process->command);
}

void timeline_free(struct timeline *timeline)
{
    vec_each (process, &timeline->processes)
        free_process(process);
    free_process(&timeline->total);
    vec_each (command, &timeline->commands)
        free(command->name);
    vec_each (limitation, &timeline->limitations)
        free(*limitation);
    vec_free(&timeline->processes);
    vec_free(&timeline->commands);
    vec_free(&timeline->limitations);
    free(timeline->selection);
    *timeline = (struct timeline){0};
}
