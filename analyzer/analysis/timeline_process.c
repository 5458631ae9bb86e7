/* Turns one process's cells into its intervals, phases and pauses. */
#include "analysis/timeline_cells.h"

#include <math.h>
#include <sys/param.h>

/* Readings come about once a second at the slowest. An older one is no longer the present. */
static const uint64_t reading_life_ns = 2500000000;

bool timeline_selects_phase(const struct filter *filter, const char *phase)
{
    vec_each (pattern, &filter->patterns[SELECT_PHASE])
        if (phase && pattern_matches(*pattern, phase))
            return true;
    return !filter->patterns[SELECT_PHASE].count;
}

/* Changes at one instant keep their order, which glibc's qsort does not promise. */
static void sort_changes(change_list *changes)
{
    for (size_t i = 1; i < changes->count; i++) {
        struct change moved = changes->items[i];
        size_t k = i;
        for (; k > 0 && changes->items[k - 1].time_ns > moved.time_ns; k--)
            changes->items[k] = changes->items[k - 1];
        changes->items[k] = moved;
    }
}

/* The time from one change to the next, within the process's part of the grid. */
static struct timeline_span span_after(const struct change *change, const change_list *changes,
                                       const struct process_cells *cells, const struct grid *grid)
{
    bool last = change + 1 == changes->items + changes->count;
    uint64_t end_ns = last ? cells->to_ns : MIN(change[1].time_ns, cells->to_ns);
    return (struct timeline_span){
        .start_ns = grid_relative_ns(grid, MAX(change->time_ns, cells->from_ns)),
        .end_ns = grid_relative_ns(grid, end_ns),
    };
}

/* Joins the span to the one before if it continues it under the same name. */
static void add_span(timeline_spans *spans, struct timeline_span span, const char *name)
{
    if (span.start_ns >= span.end_ns)
        return;
    struct timeline_span *last = spans->count ? &spans->items[spans->count - 1] : NULL;
    if (last && last->end_ns >= span.start_ns && (!name || strcmp(last->name, name) == 0)) {
        last->end_ns = MAX(last->end_ns, span.end_ns);
        return;
    }
    span.name = name ? xstrdup(name) : NULL;
    vec_push(spans, span);
}

static void add_spans(struct timeline_process *result, struct process_cells *cells,
                      const struct grid *grid)
{
    if (cells->failed_ns) {
        vec_each (change, &cells->switches)
            change->recording &= change->time_ns < cells->failed_ns;
        vec_push(&cells->switches, (struct change){.time_ns = cells->failed_ns});
    }
    sort_changes(&cells->marks);
    sort_changes(&cells->switches);
    vec_each (mark, &cells->marks)
        if (mark->name)
            add_span(&result->phases, span_after(mark, &cells->marks, cells, grid), mark->name);
    bool paused = false;
    vec_each (change, &cells->switches) {
        result->resumed |= paused && change->recording && change->time_ns < cells->to_ns;
        paused = !change->recording;
        if (paused)
            add_span(&result->pauses, span_after(change, &cells->switches, cells, grid), NULL);
    }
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

static uint64_t unpaused_ns(const timeline_spans *pauses, uint64_t from_ns, uint64_t to_ns)
{
    uint64_t ns = to_ns - from_ns;
    for (size_t i = first_span_past(pauses, from_ns);
         i < pauses->count && pauses->items[i].start_ns < to_ns; i++)
        ns -= MIN(pauses->items[i].end_ns, to_ns) - MAX(pauses->items[i].start_ns, from_ns);
    return ns;
}

/* The part of an interval that is neither paused nor outside the selected phases. */
static uint64_t recorded_ns(const struct timeline_process *process, const struct filter *filter,
                            uint64_t from_ns, uint64_t to_ns)
{
    if (!filter->patterns[SELECT_PHASE].count)
        return unpaused_ns(&process->pauses, from_ns, to_ns);
    const timeline_spans *phases = &process->phases;
    uint64_t ns = 0;
    for (size_t i = first_span_past(phases, from_ns);
         i < phases->count && phases->items[i].start_ns < to_ns; i++)
        if (timeline_selects_phase(filter, phases->items[i].name))
            ns += unpaused_ns(&process->pauses, MAX(phases->items[i].start_ns, from_ns),
                              MIN(phases->items[i].end_ns, to_ns));
    return ns;
}

const char *timeline_phase_of(const struct timeline_process *process,
                              const struct timeline_interval *interval)
{
    size_t index = first_span_past(&process->phases, interval->end_ns - 1);
    bool within =
        index < process->phases.count && process->phases.items[index].start_ns < interval->end_ns;
    return within ? process->phases.items[index].name : NULL;
}

static bool is_measured(const struct profile *profile, enum metric metric)
{
    return !(profile->unmeasured >> metric & 1);
}

void timeline_interval_count(struct timeline_interval *interval, const struct tally *tally,
                             const struct profile *profile)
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
    interval->values[SERIES_WAIT_P95] = metric_value(profile, tally, METRIC_WAIT_P95_NS);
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
    if (cell->ticks)
        levels->threads = cell->threads;
    levels->ticks = cell->ticks;
}

/* Sets the figures that describe a moment: the end of `interval`, at `time_ns`. */
static void read_levels(struct timeline_interval *interval, const struct cell *levels,
                        uint64_t time_ns, const struct cell_source *source)
{
    uint64_t life_ns = MAX(reading_life_ns, 2 * source->grid.interval_ns);
    uint64_t oldest_ns = time_ns > life_ns ? time_ns - life_ns : 1;
    double *values = interval->values;
    for (int series = 0; series < SERIES_COUNT; series++)
        values[series] = NAN;
    bool recorded = interval->recorded_ns && !interval->ends_stalled;
    if (recorded && is_measured(source->profile, METRIC_BYTES)) {
        values[SERIES_HEAP] = fmax(0, (double)(int64_t)levels->heap_change);
        values[SERIES_LARGE] = fmax(0, (double)(int64_t)levels->large_change);
    }
    if (levels->threads)
        values[SERIES_THREADS] = levels->threads;
    if (levels->sample.time_ns >= oldest_ns) {
        values[SERIES_RSS] = (double)levels->sample.rss_bytes;
        values[SERIES_THREADS] = levels->sample.threads;
        interval->rss_read_ns = grid_relative_ns(&source->grid, levels->sample.time_ns);
    }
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

static bool is_in_stall(const struct profile *profile, const struct process *process,
                        uint64_t time_ns)
{
    const struct profile_capture *capture = profile->captures.items;
    bool named = (capture->from_named && time_ns == capture->from_ns) ||
                 (capture->to_named && time_ns == capture->to_ns);
    return !named && process_stall_at(profile, process, time_ns);
}

static void add_intervals(struct timeline_process *result, const struct process_cells *cells,
                          const struct process *process, const struct cell_source *source)
{
    const struct grid *grid = &source->grid;
    struct cell levels = {0};
    struct timeline_interval opening = {
        .recorded_ns = 1, .ends_stalled = is_in_stall(source->profile, process, cells->from_ns)};
    advance_levels(&levels, &cells->before);
    read_levels(&opening, &levels, cells->from_ns, source);
    memcpy(result->initial, opening.values, sizeof result->initial);

    for (size_t i = 0; i < cells->cells.count; i++) {
        const struct cell *cell = &cells->cells.items[i];
        uint64_t start_ns = grid->from_ns + (cells->first_index + i) * grid->interval_ns;
        uint64_t end_ns = start_ns + MIN(grid->interval_ns, cells->to_ns - start_ns);
        struct timeline_interval interval = {
            .start_ns = grid_relative_ns(grid, MAX(start_ns, cells->from_ns)),
            .end_ns = grid_relative_ns(grid, end_ns),
            .snapshots = MAX(cell->ticks, cell->samples),
            .starts_stalled = is_in_stall(source->profile, process, MAX(start_ns, cells->from_ns)),
            .ends_stalled = is_in_stall(source->profile, process, end_ns),
        };
        interval.recorded_ns =
            recorded_ns(result, source->filter, interval.start_ns, interval.end_ns);
        advance_levels(&levels, cell);
        read_levels(&interval, &levels, end_ns, source);
        timeline_interval_count(&interval, &cell->tally, source->profile);
        vec_each (segment, &result->segments)
            if (timeline_is_stalled(&interval) && segment->values[i] == 0)
                segment->values[i] = NAN;
        vec_push(&result->intervals, interval);
    }
}

typedef VEC(struct cpu_reading) cpu_curve;

/* Readings come from two observers, so they can disagree a little; CPU time never falls. */
static void extend_curve(cpu_curve *curve, struct cpu_reading reading, const struct grid *grid)
{
    if (!reading.time_ns)
        return;
    reading.time_ns = grid_relative_ns(grid, reading.time_ns);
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
                    const struct grid *grid)
{
    cpu_curve curve = {0};
    extend_curve(&curve, cells->before.last_cpu, grid);
    vec_each (cell, &cells->cells) {
        extend_curve(&curve, cell->first_cpu, grid);
        extend_curve(&curve, cell->last_cpu, grid);
    }
    extend_curve(&curve, cells->after.first_cpu, grid);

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
    for (struct named_track *track = tracks; track; track = track->hh.next) {
        vec_push(&taken, (struct timeline_track){xstrdup(track->name), track->values});
        track->values = NULL;
    }
    return taken;
}

struct timeline_process timeline_process_from(struct process_cells *cells,
                                              const struct process *process,
                                              const struct cell_source *source)
{
    const struct grid *grid = &source->grid;
    struct timeline_process result = {
        .pid = process->pid,
        .distinct_pid = process->distinct_pid,
        .serial = process->serial,
        .command = xstrdup(process->command),
        .cpus = process->cpus,
        .start_ns = grid_relative_ns(grid, cells->from_ns),
        .end_ns = grid_relative_ns(grid, cells->to_ns),
        .running = process->ending == PROCESS_RUNNING,
        .debugged = cells->debugged,
        .sampled = process->sample_bytes != 0,
        .metrics = take_tracks(cells->metrics),
        .segments = take_tracks(cells->segments),
    };
    add_spans(&result, cells, grid);
    add_intervals(&result, cells, process, source);
    add_cpu(&result, cells, grid);
    vec_each (trim, &cells->trims)
        if (trim->time_ns >= cells->from_ns && trim->time_ns <= cells->to_ns)
            vec_push(&result.trims, (struct timeline_trim){grid_relative_ns(grid, trim->time_ns),
                                                           trim->supported});
    return result;
}

static void free_tracks(timeline_tracks *tracks)
{
    vec_each (track, tracks) {
        free(track->name);
        free(track->values);
    }
    vec_free(tracks);
}

void timeline_process_free(struct timeline_process *process)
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
