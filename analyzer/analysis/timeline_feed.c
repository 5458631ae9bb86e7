/* Follows a load and sorts what it sees into cells, so memory does not grow with the run. */
#include "analysis/timeline_cells.h"

#include <math.h>
#include <sys/param.h>

struct collector {
    struct timeline *timeline;
    struct timeline_options options;
    VEC(struct process_cells) processes; /* as in the profile */
};

static void begin_capture(void *context, const struct scope *scope)
{
    struct collector *collector = context;
    struct timeline *timeline = collector->timeline;
    timeline_lay_out(timeline, scope, collector->options);
    vec_extend_to(&collector->processes, scope->profile->processes.count);
    vec_each (process, &timeline->processes) {
        struct process_cells *cells = &collector->processes.items[process->image];
        uint64_t end_ns = scope->profile->processes.items[process->image].end_ns;
        *cells =
            (struct process_cells){.process = process,
                                   .from_ns = timeline->origin_ns + process->start_ns,
                                   .to_ns = timeline->origin_ns + process->end_ns,
                                   .ends_within = end_ns <= timeline->origin_ns + timeline->to_ns &&
                                                  end_ns < scope_capture(scope)->to_ns};
        vec_extend_to(&cells->cells, process->intervals.count);
        timeline_merged_lay_out(
            cells, timeline, &scope->survey->images.items[process->image - scope->first_process]);
    }
}

static struct cell *cell_at(const struct collector *collector, struct process_cells *cells,
                            uint64_t time_ns)
{
    const struct timeline *timeline = collector->timeline;
    if (time_ns < timeline->origin_ns + timeline->from_ns || !cells->process)
        return &cells->before;
    if (time_ns >= timeline->origin_ns + timeline->to_ns && !cells->ends_within)
        return &cells->after;
    return &cells->cells.items[timeline_interval_at(timeline, cells->process,
                                                    time_ns - timeline->origin_ns)];
}

/* A track's value in a cell, or null outside the intervals. A new track is filled with `blank`. */
static double *track_value(struct named_track **tracks, const char *name, double blank,
                           const struct process_cells *cells, const struct cell *cell)
{
    if (!name || cell == &cells->before || cell == &cells->after)
        return NULL;
    struct named_track *track = NULL;
    HASH_FIND_STR(*tracks, name, track);
    if (!track) {
        track = xcalloc(1, sizeof *track);
        track->name = name;
        track->values = xcalloc(cells->cells.count, sizeof *track->values);
        for (size_t i = 0; i < cells->cells.count; i++)
            track->values[i] = blank;
        HASH_ADD_KEYPTR(hh, *tracks, name, strlen(name), track);
    }
    return &track->values[cell - cells->cells.items];
}

static void add_runs(struct process_cells *cells, const struct cell *cell,
                     const struct merged_cell *merged, const char *name, uint64_t count)
{
    double *runs = track_value(&cells->segments, name, 0, cells,
                               merged ? &cells->cells.items[merged->first] : cell);
    if (runs && !merged)
        *runs += (double)count;
    for (size_t i = 0; runs && merged && i <= merged->last - merged->first; i++)
        runs[i] += (double)timeline_merged_share(cells, merged, merged->first + i, (int64_t)count);
}

static void add_counter(void *context, const struct image_view *view,
                        const struct seen_counter *seen)
{
    struct collector *collector = context;
    struct process_cells *cells = &collector->processes.items[view->process];
    uint32_t merged_id = cells->merged.count ? id_map_find(&cells->merged_ids, seen->time_ns) : 0;
    struct merged_cell *merged = merged_id ? &cells->merged.items[merged_id - 1] : NULL;
    struct cell *cell = merged ? &merged->sums : cell_at(collector, cells, seen->time_ns);
    const struct hl_counter *counter = seen->counter;
    if (hl_key_kind(counter->key) == HL_COUNTER_HEAP) {
        uint64_t change = counter->values[HL_HEAP_BYTES] - counter->values[HL_HEAP_FREED_BYTES];
        cell->heap_change += change;
        if ((counter->key & HL_KEY_CLASS_MASK) >= hl_size_class(LARGE_BLOCK_BYTES))
            cell->large_change += change;
    }
    if (!seen->selected)
        return;
    tally_add_counter(&cell->tally, counter, view->image->process.sample_bytes);
    if (hl_key_kind(counter->key) == HL_COUNTER_SEGMENT) {
        const char *name = contexts_segment(view->contexts, hl_key_context(counter->key));
        add_runs(cells, cell, merged, name, counter->values[HL_TIMED_COUNT]);
    }
}

static void add_cpu(struct cell *cell, uint64_t time_ns, uint64_t cpu_ns)
{
    struct cpu_reading reading = {time_ns, cpu_ns};
    if (!cell->first_cpu.time_ns || time_ns < cell->first_cpu.time_ns)
        cell->first_cpu = reading;
    if (time_ns > cell->last_cpu.time_ns)
        cell->last_cpu = reading;
}

static void add_tick(struct cell *cell, const struct tick_record *tick)
{
    cell->ticks++;
    cell->threads = tick->threads;
    add_cpu(cell, tick->time_ns, tick->cpu_ns);
}

static void add_sample(struct collector *collector, struct process_cells *cells,
                       const struct sample_record *sample)
{
    struct cell *cell = cell_at(collector, cells, sample->time_ns);
    cell->samples++;
    if (sample->time_ns > cell->sample.time_ns)
        cell->sample = *sample;
    add_cpu(cell, sample->time_ns, sample->cpu_ns);
    if (cell != &cells->before && cell != &cells->after && sample->flags & HL_SAMPLE_DEBUGGED)
        cells->process->debugged = true;
}

static void add_metric(struct collector *collector, struct process_cells *cells, const char *name,
                       const struct metric_record *metric)
{
    double *value =
        track_value(&cells->metrics, name, NAN, cells, cell_at(collector, cells, metric->time_ns));
    if (value)
        *value = isfinite(metric->value) ? metric->value : NAN;
}

static void add_record(void *context, const struct image_view *view, const struct record *record)
{
    struct collector *collector = context;
    struct process_cells *cells = &collector->processes.items[view->process];
    if (record->lost || !cells->process)
        return;
    switch (record->tag) {
    case HL_RECORD_TICK:
        add_tick(cell_at(collector, cells, record->tick.time_ns), &record->tick);
        break;
    case HL_RECORD_SAMPLE:
        add_sample(collector, cells, &record->sample);
        break;
    case HL_RECORD_SUMMARY:
        if (record->summary.end_ns && record->summary.end_cpu_ns)
            add_cpu(cell_at(collector, cells, record->summary.end_ns), record->summary.end_ns,
                    record->summary.end_cpu_ns);
        break;
    case HL_RECORD_ALLOCATOR:
        cell_at(collector, cells, record->allocator.time_ns)->allocator = record->allocator;
        break;
    case HL_RECORD_TRIM:
        if (record->trim.time_ns >= cells->from_ns && record->trim.time_ns <= cells->to_ns)
            vec_push(&cells->process->trims,
                     (struct timeline_trim){record->trim.time_ns - collector->timeline->origin_ns,
                                            record->trim.supported});
        break;
    case HL_RECORD_METRIC:
        add_metric(collector, cells, view->contexts->names.items[record->metric.name],
                   &record->metric);
        break;
    default:
        break;
    }
}

static struct process_cells *cells_of(const struct collector *collector, const struct scope *scope,
                                      uint32_t serial)
{
    const struct surveyed_image *image = survey_image_by_serial(scope->survey, serial);
    return image ? &collector->processes.items[scope_process_index(scope, image)] : NULL;
}

static void add_event(void *context, const struct scope *scope, const struct record *record)
{
    struct collector *collector = context;
    struct process_cells *cells = NULL;
    if (record->tag == HL_RECORD_SAMPLE &&
        (cells = cells_of(collector, scope, record->sample.serial)))
        add_sample(collector, cells, &record->sample);
    if (record->tag == HL_RECORD_MEMORY &&
        (cells = cells_of(collector, scope, record->memory.serial)))
        cell_at(collector, cells, record->memory.time_ns)->memory = record->memory;
}

static void fill_figures(struct collector *collector, const struct profile *profile)
{
    size_t count = collector->timeline->total.intervals.count;
    struct tally *totals = xcalloc(2 * count, sizeof *totals), *percentiles = totals + count;
    vec_each (cells, &collector->processes) {
        if (!cells->process)
            continue;
        timeline_fill_process(collector->timeline, cells, profile);
        for (size_t i = 0; i < cells->cells.count; i++) {
            tally_add(&totals[cells->process->first_interval + i], &cells->cells.items[i].tally);
            tally_add(&percentiles[cells->process->first_interval + i], cell_percentiles(cells, i));
        }
    }
    timeline_sum_processes(collector->timeline, totals, percentiles, profile);
    for (size_t i = 0; i < 2 * count; i++)
        tally_clear(&totals[i]);
    free(totals);
}

static void describe_load(const struct collector *collector, const struct profile *profile)
{
    struct timeline *timeline = collector->timeline;
    timeline->complete = profile->complete;
    timeline->selection = xstrdup(profile->selection);
    vec_each (limitation, &profile->limitations)
        vec_push(&timeline->limitations, xstrdup(limitation->text));
    uint64_t asked_ns = collector->options.interval_ns;
    if (asked_ns && asked_ns != timeline->interval_ns)
        vec_push(&timeline->limitations,
                 xasprintf("Intervals are %s, not %s: %s.",
                           format_ns((double)timeline->interval_ns).text,
                           format_ns((double)asked_ns).text,
                           timeline->interval_ns == timeline_finest_ns(profile)
                               ? "the capture was recorded no more finely (see record --interval)"
                               : "there would be too many; narrow the range with --from and --to"));
}

static void describe_stalls(struct timeline *timeline)
{
    uint64_t stalled_ns = 0;
    vec_each (interval, &timeline->total.intervals)
        stalled_ns += timeline_is_stalled(interval) ? interval->end_ns - interval->start_ns : 0;
    if (stalled_ns)
        vec_push(
            &timeline->limitations,
            xasprintf(
                "Rates, waits and the live heap are not known for %s, in which `record` was "
                "stopped or starved. Figures over a range that holds all of that time are right.",
                format_ns((double)stalled_ns).text));
}

static void free_track(struct named_track *track)
{
    free(track->values);
    free(track);
}

static void end_load(void *context, const struct profile *profile)
{
    struct collector *collector = context;
    if (profile) {
        describe_load(collector, profile);
        fill_figures(collector, profile);
        describe_stalls(collector->timeline);
        timeline_merged_describe(collector->timeline);
    }
    vec_each (cells, &collector->processes) {
        vec_each (cell, &cells->cells)
            tally_clear(&cell->tally);
        tally_clear(&cells->before.tally);
        tally_clear(&cells->after.tally);
        timeline_merged_free(cells);
        vec_free(&cells->cells);
        hash_free_all(cells->metrics, free_track);
        hash_free_all(cells->segments, free_track);
    }
    vec_free(&collector->processes);
    free(collector);
}

static bool needs_stacks(const struct filter *filter)
{
    for (enum selector selector = 0; filter && selector < SELECTOR_COUNT; selector++)
        if (filter->patterns[selector].count &&
            (selector_names_code(selector) || selector == SELECT_LOCK))
            return true;
    return false;
}

struct feed timeline_feed(struct timeline *timeline, const struct filter *filter,
                          struct timeline_options options)
{
    *timeline = (struct timeline){0};
    struct collector *collector = xcalloc(1, sizeof *collector);
    *collector = (struct collector){.timeline = timeline, .options = options};
    return (struct feed){.filter = filter,
                         .sink = {collector, begin_capture, add_counter, add_record, add_event,
                                  end_load, .replaces_tallies = !needs_stacks(filter)},
                         .totals_only = !needs_stacks(filter),
                         .may_cut_stalls = true};
}
