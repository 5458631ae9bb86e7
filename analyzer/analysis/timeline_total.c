/* All processes of a timeline as one. */
#include "analysis/timeline_cells.h"

#include <math.h>
#include <sys/param.h>

static void add_measured(double *sum, double value)
{
    if (!isnan(value))
        *sum = isnan(*sum) ? value : *sum + value;
}

static void add_interval(struct timeline_interval *sum, const struct timeline_interval *part)
{
    uint64_t whole_ns = sum->end_ns - sum->start_ns, part_ns = part->end_ns - part->start_ns;
    if (part->recorded_ns)
        sum->recorded_ns = MAX(sum->recorded_ns, whole_ns - (part_ns - part->recorded_ns));
    sum->starts_stalled |= part->starts_stalled;
    sum->ends_stalled |= part->ends_stalled;
    sum->snapshots = MAX(sum->snapshots, part->snapshots);
    add_measured(&sum->values[SERIES_CPU],
                 part->values[SERIES_CPU] * (double)part_ns / (double)whole_ns);

    /* A process that ended within the interval holds nothing at its end. */
    if (part->end_ns < sum->end_ns)
        return;
    static const enum series levels[] = {SERIES_RSS, SERIES_HEAP, SERIES_LARGE, SERIES_THREADS};
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        add_measured(&sum->values[levels[i]], part->values[levels[i]]);
    /* Weighted here, and divided once all are in. */
    add_measured(&sum->values[SERIES_FRAGMENTATION],
                 part->values[SERIES_FRAGMENTATION] * (double)part->held_bytes);
    sum->held_bytes += part->held_bytes;
}

static void lay_intervals(struct timeline *timeline, size_t count)
{
    struct timeline_process *total = &timeline->total;
    total->command = xstrdup("all processes");
    total->start_ns = total->end_ns = timeline->from_ns;
    vec_each (process, &timeline->processes) {
        total->end_ns = MAX(total->end_ns, process->end_ns);
        total->cpus = MAX(total->cpus, process->cpus);
        total->debugged |= process->debugged;
        total->sampled |= process->sampled;
        total->running |= process->running;
    }
    for (size_t i = 0; i < count; i++) {
        struct timeline_interval interval = {.start_ns =
                                                 timeline->from_ns + i * timeline->interval_ns};
        interval.end_ns =
            interval.start_ns + MIN(timeline->interval_ns, total->end_ns - interval.start_ns);
        for (int series = 0; series < SERIES_COUNT; series++)
            interval.values[series] = total->initial[series] = NAN;
        vec_push(&total->intervals, interval);
    }
}

void timeline_sum_processes(struct timeline *timeline, const struct tally *tallies, size_t count,
                            const struct profile *profile)
{
    lay_intervals(timeline, count);
    struct timeline_interval *sums = timeline->total.intervals.items;
    vec_each (process, &timeline->processes)
        vec_each (part, &process->intervals)
            add_interval(&sums[(part->start_ns - timeline->from_ns) / timeline->interval_ns], part);
    for (size_t i = 0; i < count; i++) {
        if (sums[i].held_bytes)
            sums[i].values[SERIES_FRAGMENTATION] /= (double)sums[i].held_bytes;
        if (sums[i].ends_stalled)
            sums[i].values[SERIES_HEAP] = sums[i].values[SERIES_LARGE] = NAN;
        timeline_interval_count(&sums[i], &tallies[i], profile);
    }
}
