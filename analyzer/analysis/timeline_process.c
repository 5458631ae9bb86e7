/* Turns one process's cells into the figures of its intervals. */
#include "analysis/timeline_cells.h"

#include <math.h>
#include <sys/param.h>

/* Readings come about once a second at the slowest. An older one is no longer the present. */
static const uint64_t reading_life_ns = 2500000000;

void timeline_interval_count(struct timeline_interval *interval, const struct tally *tally,
                             const struct tally *percentiles, const struct profile *profile)
{
    interval->allocs = (uint64_t)tally->sums[SUM_ALLOCS];
    interval->bytes = (uint64_t)tally->sums[SUM_BYTES];
    interval->acquisitions = (uint64_t)tally->sums[SUM_ACQUISITIONS];
    interval->contended = (uint64_t)tally->sums[SUM_CONTENDED];
    if (!interval->recorded_ns || timeline_is_stalled(interval))
        return;
    double seconds = (double)interval->recorded_ns / 1e9;
    interval->values[SERIES_ALLOC_RATE] = metric_value(profile, tally, METRIC_ALLOCS) / seconds;
    interval->values[SERIES_BYTE_RATE] = metric_value(profile, tally, METRIC_BYTES) / seconds;
    interval->values[SERIES_WAIT] = metric_value(profile, tally, METRIC_WAIT_NS);
    interval->values[SERIES_WAIT_P95] = metric_value(profile, percentiles, METRIC_WAIT_P95_NS);
}

/* What carries over from one interval to the next. */
static void advance_levels(struct cell *levels, const struct cell *cell)
{
    levels->heap_change += cell->heap_change;
    levels->large_change += cell->large_change;
    if (cell->sample.time_ns)
        levels->sample = cell->sample;
    if (cell->allocator.time_ns)
        levels->allocator = cell->allocator;
    if (cell->memory.time_ns)
        levels->memory = cell->memory;
    if (cell->ticks)
        levels->threads = cell->threads;
    levels->ticks = cell->ticks;
}

/* A split is a reading of RSS too. An earlier one holds while RSS stays near what it was. */
static void read_parts(struct timeline_interval *interval, const struct cell *levels,
                       uint64_t oldest_ns, const struct timeline *timeline)
{
    const struct memory_record *memory = &levels->memory;
    double *values = interval->values, split_bytes = (double)memory_record_rss_bytes(memory);
    if (memory->time_ns >= oldest_ns && memory->time_ns > levels->sample.time_ns) {
        values[SERIES_RSS] = split_bytes;
        interval->rss_read_ns = timeline_relative_ns(timeline, memory->time_ns);
    }
    if (!memory->time_ns || !rss_is_near(values[SERIES_RSS], split_bytes))
        return;
    values[SERIES_RSS_HEAP] = (double)memory->parts[HL_MEMORY_HEAP];
    values[SERIES_RSS_MAPPINGS] = (double)memory->parts[HL_MEMORY_MAPPINGS];
    values[SERIES_RSS_FILES] = (double)memory->parts[HL_MEMORY_FILES];
    values[SERIES_RSS_OTHER] = split_bytes - values[SERIES_RSS_HEAP] - values[SERIES_RSS_MAPPINGS] -
                               values[SERIES_RSS_FILES];
}

/* Sets the figures that describe a moment: the end of `interval`. */
static void read_levels(struct timeline_interval *interval, const struct cell *levels,
                        const struct timeline *timeline, const struct profile *profile)
{
    uint64_t time_ns = timeline->origin_ns + interval->end_ns;
    uint64_t life_ns = MAX(reading_life_ns, 2 * timeline->interval_ns);
    if (interval->end_ns <= timeline->merged_until_ns) /* most of its readings are gone */
        life_ns = MAX(life_ns, timeline->longest_merged_ns);
    uint64_t oldest_ns = time_ns > life_ns ? time_ns - life_ns : 1;
    double *values = interval->values;
    for (int series = 0; series < SERIES_COUNT; series++)
        values[series] = NAN;
    bool recorded = interval->recorded_ns && !interval->ends_stalled;
    if (recorded && !profile->unmeasured[METRIC_BYTES]) {
        values[SERIES_HEAP] = fmax(0, (double)(int64_t)levels->heap_change);
        values[SERIES_LARGE] = fmax(0, (double)(int64_t)levels->large_change);
    }
    if (levels->threads)
        values[SERIES_THREADS] = levels->threads;
    if (levels->sample.time_ns >= oldest_ns) {
        values[SERIES_RSS] = (double)levels->sample.rss_bytes;
        values[SERIES_THREADS] = levels->sample.threads;
        interval->rss_read_ns = timeline_relative_ns(timeline, levels->sample.time_ns);
    }
    read_parts(interval, levels, oldest_ns, timeline);
    /* An idle allocator stays as it was. */
    const struct allocator_record *allocator = &levels->allocator;
    bool current = allocator->time_ns >= oldest_ns || (!levels->ticks && recorded);
    if (current && allocator->held_bytes && allocator->used_bytes <= allocator->held_bytes) {
        values[SERIES_FRAGMENTATION] = 100 *
                                       (double)(allocator->held_bytes - allocator->used_bytes) /
                                       (double)allocator->held_bytes;
        interval->held_bytes = allocator->held_bytes;
    }
}

static void fill_intervals(const struct timeline *timeline, const struct process_cells *cells,
                           const struct profile *profile)
{
    struct timeline_process *process = cells->process;
    struct cell levels = {0};
    struct timeline_interval opening = {.end_ns = process->start_ns,
                                        .recorded_ns = 1,
                                        .ends_stalled = process->intervals.items[0].starts_stalled};
    advance_levels(&levels, &cells->before);
    read_levels(&opening, &levels, timeline, profile);
    memcpy(process->initial, opening.values, sizeof process->initial);

    for (size_t i = 0; i < cells->cells.count; i++) {
        const struct cell *cell = &cells->cells.items[i];
        struct timeline_interval *interval = &process->intervals.items[i];
        interval->snapshots = MAX(cell->ticks, cell->samples);
        advance_levels(&levels, cell);
        read_levels(interval, &levels, timeline, profile);
        timeline_interval_count(interval, &cell->tally, cell_percentiles(cells, i), profile);
        vec_each (segment, &process->segments)
            if (timeline_is_stalled(interval) && segment->values[i] == 0)
                segment->values[i] = NAN;
    }
}

typedef VEC(struct cpu_reading) cpu_curve;

/* Readings come from two observers, so they can disagree a little; CPU time never falls. */
static void extend_curve(cpu_curve *curve, struct cpu_reading reading,
                         const struct timeline *timeline)
{
    if (!reading.time_ns)
        return;
    reading.time_ns = timeline_relative_ns(timeline, reading.time_ns);
    if (curve->count) {
        struct cpu_reading last = curve->items[curve->count - 1];
        if (reading.time_ns <= last.time_ns)
            return;
        reading.cpu_ns = MAX(reading.cpu_ns, last.cpu_ns);
    }
    vec_push(curve, reading);
}

/* Takes times within the curve that never fall; `*next` keeps the place. */
static double cpu_ns_at(const cpu_curve *curve, size_t *next, uint64_t time_ns)
{
    while (curve->items[*next].time_ns < time_ns)
        ++*next;
    struct cpu_reading before = curve->items[*next - 1], after = curve->items[*next];
    return (double)before.cpu_ns + (double)(after.cpu_ns - before.cpu_ns) *
                                       (double)(time_ns - before.time_ns) /
                                       (double)(after.time_ns - before.time_ns);
}

/* CPU time is read at ticks and samples, and taken to rise evenly between them. */
static void add_cpu(struct timeline_process *result, const struct process_cells *cells,
                    const struct timeline *timeline)
{
    cpu_curve curve = {0};
    extend_curve(&curve, cells->before.last_cpu, timeline);
    vec_each (cell, &cells->cells) {
        extend_curve(&curve, cell->first_cpu, timeline);
        extend_curve(&curve, cell->last_cpu, timeline);
    }
    extend_curve(&curve, cells->after.first_cpu, timeline);

    size_t next = 1;
    for (size_t i = 0; curve.count > 1 && i < result->intervals.count; i++) {
        struct timeline_interval *interval = &result->intervals.items[i];
        uint64_t from_ns = MAX(interval->start_ns, curve.items[0].time_ns);
        uint64_t to_ns = MIN(interval->end_ns, curve.items[curve.count - 1].time_ns);
        if (from_ns >= to_ns)
            continue;
        double earlier_ns = cpu_ns_at(&curve, &next, from_ns);
        double used_ns = cpu_ns_at(&curve, &next, to_ns) - earlier_ns;
        interval->values[SERIES_CPU] = 100 * used_ns / (double)(to_ns - from_ns);
    }
    vec_free(&curve);
}

static timeline_tracks take_tracks(struct named_track *tracks)
{
    timeline_tracks taken = {0};
    hash_each (track, tracks) {
        vec_push(&taken, (struct timeline_track){xstrdup(track->name), track->values});
        track->values = NULL;
    }
    return taken;
}

void timeline_fill_process(const struct timeline *timeline, struct process_cells *cells,
                           const struct profile *profile)
{
    cells->process->metrics = take_tracks(cells->metrics);
    cells->process->segments = take_tracks(cells->segments);
    timeline_merged_spread(cells);
    fill_intervals(timeline, cells, profile);
    add_cpu(cells->process, cells, timeline);
}
