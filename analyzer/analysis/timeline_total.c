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
    sum->snapshots = MAX(sum->snapshots, part->snapshots);
    add_measured(&sum->values[SERIES_CPU],
                 part->values[SERIES_CPU] * (double)part_ns / (double)whole_ns);

    /* A process that ended within the interval holds nothing at its end. */
    if (part->end_ns < sum->end_ns)
        return;
    static const enum series levels[] = {SERIES_RSS, SERIES_HEAP, SERIES_LARGE, SERIES_THREADS};
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        add_measured(&sum->values[levels[i]], part->values[levels[i]]);
    for (int series = SERIES_FIRST_PART; series < SERIES_COUNT; series++)
        add_measured(&sum->values[series], part->values[series]);
    /* Weighted here, and divided once all are in. */
    add_measured(&sum->values[SERIES_FRAGMENTATION],
                 part->values[SERIES_FRAGMENTATION] * (double)part->held_bytes);
    sum->held_bytes += part->held_bytes;
}

/* They are unknown if some large process's are. */
static void check_parts(struct timeline_interval *sum)
{
    double split_bytes = 0, *values = sum->values;
    for (int series = SERIES_FIRST_PART; series < SERIES_COUNT; series++)
        split_bytes += values[series];
    for (int series = SERIES_FIRST_PART; series < SERIES_COUNT; series++)
        values[series] = rss_is_near(values[SERIES_RSS], split_bytes) ? values[series] : NAN;
}

void timeline_sum_processes(struct timeline *timeline, const struct tally *tallies,
                            const struct tally *percentiles, const struct profile *profile)
{
    struct timeline_interval *sums = timeline->total.intervals.items;
    vec_each (process, &timeline->processes) {
        timeline->total.debugged |= process->debugged;
        for (size_t i = 0; i < process->intervals.count; i++)
            add_interval(&sums[process->first_interval + i], &process->intervals.items[i]);
    }
    for (size_t i = 0; i < timeline->total.intervals.count; i++) {
        check_parts(&sums[i]);
        if (sums[i].held_bytes)
            sums[i].values[SERIES_FRAGMENTATION] /= (double)sums[i].held_bytes;
        if (sums[i].ends_stalled)
            sums[i].values[SERIES_HEAP] = sums[i].values[SERIES_LARGE] = NAN;
        timeline_interval_count(&sums[i], &tallies[i], &percentiles[i], profile);
    }
}
