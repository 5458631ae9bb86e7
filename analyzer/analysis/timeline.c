/* Follows a load and sorts what it sees into cells, so memory does not grow with the run. */
#include "analysis/timeline_cells.h"

#include "model/load.h"
#include "trace/describe.h"

#include <math.h>
#include <sys/param.h>

enum { DEFAULT_MAX_INTERVALS = 1000, LARGE_BLOCK_BYTES = 128 * 1024, LEAST_INTERVAL_NS = 1000000 };

struct window {
    uint64_t from_ns, to_ns; /* since the run began */
};

struct collector {
    struct timeline *timeline;
    struct timeline_options options;
    struct window window;
    struct grid grid;
    uint64_t tick_ns; /* the capture's own interval */
    struct loader *loader;
    VEC(struct process_cells) processes; /* as in the profile, so by rising serial */
};

/* The least of 1, 2, 5, 10, 20... times `step_ns` that is at least `wanted_ns`. */
static uint64_t widen(uint64_t step_ns, uint64_t wanted_ns)
{
    uint64_t width_ns = step_ns;
    for (unsigned i = 0; width_ns < wanted_ns && width_ns < UINT64_MAX / 5; i++)
        width_ns = i % 3 == 1 ? width_ns / 2 * 5 : width_ns * 2;
    return MAX(width_ns, wanted_ns);
}

static uint64_t saturating_add(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

static void lay_grid(struct collector *collector, const struct profile *profile)
{
    const struct profile_capture *capture = profile->captures.items;
    struct grid *grid = &collector->grid;
    grid->origin_ns = capture->start_ns;
    grid->from_ns =
        MAX(capture->from_ns, saturating_add(grid->origin_ns, collector->window.from_ns));
    grid->to_ns = MIN(capture->to_ns, saturating_add(grid->origin_ns, collector->window.to_ns));
    grid->to_ns = MAX(grid->from_ns, MIN(grid->to_ns, capture->end_ns));

    collector->tick_ns = LEAST_INTERVAL_NS;
    vec_each (process, &profile->processes)
        collector->tick_ns = MAX(collector->tick_ns, process->interval_ns);
    size_t most = collector->options.max_intervals ?: DEFAULT_MAX_INTERVALS;
    grid->interval_ns = widen(MAX(collector->options.interval_ns, collector->tick_ns),
                              (grid->to_ns - grid->from_ns) / most + 1);
    vec_extend_to(&collector->processes, profile->processes.count);
    for (size_t i = 0; i < profile->processes.count; i++)
        collector->processes.items[i].serial = profile->processes.items[i].serial;
}

static void begin_process(void *context, const struct profile *profile, uint32_t index)
{
    struct collector *collector = context;
    if (!collector->grid.interval_ns)
        lay_grid(collector, profile);
    const struct grid *grid = &collector->grid;
    const struct process *process = &profile->processes.items[index];
    struct process_cells *cells = &collector->processes.items[index];
    cells->read = true;
    cells->from_ns = MAX(process->start_ns, grid->from_ns);
    cells->to_ns = MIN(MAX(process->end_ns, saturating_add(process->start_ns, 1)), grid->to_ns);
    if (cells->from_ns >= cells->to_ns)
        return;
    cells->first_index = (cells->from_ns - grid->from_ns) / grid->interval_ns;
    size_t last_index = (cells->to_ns - 1 - grid->from_ns) / grid->interval_ns;
    vec_extend_to(&cells->cells, last_index - cells->first_index + 1);
    cells->ends_in_grid =
        process->end_ns <= grid->to_ns && process->end_ns < profile->captures.items->to_ns;
}

static struct cell *cell_at(const struct collector *collector, struct process_cells *cells,
                            uint64_t time_ns)
{
    const struct grid *grid = &collector->grid;
    if (time_ns < grid->from_ns || !cells->cells.count)
        return &cells->before;
    if (time_ns >= grid->to_ns && !cells->ends_in_grid)
        return &cells->after;
    size_t index = MAX((time_ns - grid->from_ns) / grid->interval_ns, cells->first_index);
    return &cells->cells.items[MIN(index - cells->first_index, cells->cells.count - 1)];
}

/* A track's value in a cell, or null outside the grid. A new track is filled with `blank`. */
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

static void add_counter(void *context, const struct profile *profile,
                        const struct observed_counter *seen)
{
    struct collector *collector = context;
    struct process_cells *cells = &collector->processes.items[seen->process];
    struct cell *cell = cell_at(collector, cells, seen->time_ns);
    const struct hl_counter *counter = seen->counter;
    if (hl_key_kind(counter->key) == HL_COUNTER_HEAP) {
        uint64_t change = counter->values[HL_HEAP_BYTES] - counter->values[HL_HEAP_FREED_BYTES];
        cell->heap_change += change;
        if ((counter->key & HL_KEY_CLASS_MASK) >= hl_size_class(LARGE_BLOCK_BYTES))
            cell->large_change += change;
    }
    if (!seen->selected)
        return;
    tally_add_counter(&cell->tally, counter, profile->processes.items[seen->process].sample_bytes);
    if (hl_key_kind(counter->key) == HL_COUNTER_SEGMENT) {
        const char *name = loader_context_segment(collector->loader, hl_key_context(counter->key));
        double *runs = track_value(&cells->segments, name, 0, cells, cell);
        if (runs)
            *runs += (double)counter->values[HL_TIMED_COUNT];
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

static void add_tick(struct collector *collector, struct process_cells *cells,
                     const struct tick_record *tick)
{
    struct cell *cell = cell_at(collector, cells, tick->time_ns);
    cell->ticks++;
    cell->threads = tick->threads;
    add_cpu(cell, tick->time_ns, tick->cpu_ns);
    cells->last_tick_ns = tick->time_ns;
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
        cells->debugged = true;
}

static void add_summary(struct collector *collector, struct process_cells *cells,
                        const struct hl_summary *summary)
{
    if (summary->end_ns && summary->end_cpu_ns)
        add_cpu(cell_at(collector, cells, summary->end_ns), summary->end_ns, summary->end_cpu_ns);
    if (summary->failure)
        cells->failed_ns = saturating_add(cells->last_tick_ns, collector->tick_ns);
}

static void add_image_record(struct collector *collector, struct process_cells *cells,
                             const struct record *record)
{
    switch (record->tag) {
    case HL_RECORD_TICK:
        add_tick(collector, cells, &record->tick);
        break;
    case HL_RECORD_SAMPLE:
        add_sample(collector, cells, &record->sample);
        break;
    case HL_RECORD_SUMMARY:
        add_summary(collector, cells, &record->summary);
        break;
    case HL_RECORD_ALLOCATOR:
        cell_at(collector, cells, record->allocator.time_ns)->allocator = record->allocator;
        break;
    case HL_RECORD_MARK:
        vec_push(&cells->marks,
                 (struct change){.time_ns = record->mark.time_ns,
                                 .name = loader_name(collector->loader, record->mark.name)});
        break;
    case HL_RECORD_SWITCH:
        vec_push(&cells->switches, (struct change){.time_ns = record->switched.time_ns,
                                                   .recording = record->switched.recording});
        break;
    case HL_RECORD_TRIM:
        vec_push(&cells->trims,
                 (struct timeline_trim){record->trim.time_ns, record->trim.supported});
        break;
    case HL_RECORD_METRIC: {
        double *value =
            track_value(&cells->metrics, loader_name(collector->loader, record->metric.name), NAN,
                        cells, cell_at(collector, cells, record->metric.time_ns));
        if (value)
            *value = isfinite(record->metric.value) ? record->metric.value : NAN;
        break;
    }
    default:
        break;
    }
}

/* A process that stays idle never acts on a command, yet is just as much marked or paused. */
static void add_command(struct collector *collector, const struct profile *profile,
                        const struct command_record *command)
{
    struct timeline_command listed = {
        .time_ns = grid_relative_ns(&collector->grid, command->time_ns),
        .action = command_name(command->command),
        .name = xstrndup(command->name.bytes ?: "", command->name.length),
    };
    vec_push(&collector->timeline->commands, listed);
    for (size_t i = 0; i < collector->processes.count; i++) {
        struct process_cells *cells = &collector->processes.items[i];
        const struct process *process = &profile->processes.items[i];
        if (!cells->read || command->time_ns < process->start_ns ||
            command->time_ns > process->end_ns)
            continue;
        struct change change = {command->time_ns, listed.name,
                                command->command == HL_COMMAND_START};
        if (command->command == HL_COMMAND_MARK)
            vec_push(&cells->marks, change);
        else if (command->command == HL_COMMAND_START || command->command == HL_COMMAND_STOP)
            vec_push(&cells->switches, change);
    }
}

static int by_serial(const void *serial, const void *cells)
{
    uint32_t a = *(const uint32_t *)serial, b = ((const struct process_cells *)cells)->serial;
    return (a > b) - (a < b);
}

static void add_record(void *context, struct loader *loader, uint32_t capture, uint32_t process,
                       const struct record *record)
{
    (void)capture;
    struct collector *collector = context;
    collector->loader = loader;
    if (record->lost || !collector->processes.count)
        return;
    if (process != NO_PROCESS) {
        add_image_record(collector, &collector->processes.items[process], record);
    } else if (record->tag == HL_RECORD_COMMAND) {
        add_command(collector, loader_profile(loader), &record->command);
    } else if (record->tag == HL_RECORD_SAMPLE) {
        struct process_cells *cells = bsearch(&record->sample.serial, collector->processes.items,
                                              collector->processes.count, sizeof *cells, by_serial);
        if (cells && cells->read)
            add_sample(collector, cells, &record->sample);
    }
}

static void free_tracks(struct named_track *tracks)
{
    struct named_track *track = tracks;
    HASH_CLEAR(hh, tracks);
    while (track) {
        struct named_track *next = track->hh.next;
        free(track->values);
        free(track);
        track = next;
    }
}

static void collector_free(struct collector *collector)
{
    vec_each (cells, &collector->processes) {
        vec_each (cell, &cells->cells)
            tally_clear(&cell->tally);
        tally_clear(&cells->before.tally);
        tally_clear(&cells->after.tally);
        vec_free(&cells->cells);
        vec_free(&cells->marks);
        vec_free(&cells->switches);
        vec_free(&cells->trims);
        free_tracks(cells->metrics);
        free_tracks(cells->segments);
    }
    vec_free(&collector->processes);
}

static void add_processes(struct collector *collector, const struct cell_source *source)
{
    VEC(struct tally) totals = {0};
    for (size_t i = 0; i < collector->processes.count; i++) {
        struct process_cells *cells = &collector->processes.items[i];
        if (!cells->cells.count)
            continue;
        vec_push(&collector->timeline->processes,
                 timeline_process_from(cells, &source->profile->processes.items[i], source));
        vec_extend_to(&totals, cells->first_index + cells->cells.count);
        for (size_t k = 0; k < cells->cells.count; k++)
            tally_add(&totals.items[cells->first_index + k], &cells->cells.items[k].tally);
    }
    timeline_sum_processes(collector->timeline, totals.items, totals.count, source->profile);
    vec_each (tally, &totals)
        tally_clear(tally);
    vec_free(&totals);
}

static void describe_load(const struct collector *collector, const struct profile *profile)
{
    struct timeline *timeline = collector->timeline;
    timeline->from_ns = grid_relative_ns(&collector->grid, collector->grid.from_ns);
    timeline->to_ns = grid_relative_ns(&collector->grid, collector->grid.to_ns);
    timeline->interval_ns = collector->grid.interval_ns;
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
                           timeline->interval_ns == collector->tick_ns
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

static bool load_window(struct timeline *timeline, const char *path, const struct filter *filter,
                        struct timeline_options options, struct window window, struct error *error)
{
    *timeline = (struct timeline){0};
    struct collector collector = {.timeline = timeline, .options = options, .window = window};
    struct observer observer = {.context = &collector,
                                .begin_process = begin_process,
                                .counter = add_counter,
                                .record = add_record};
    struct load_options load = {
        .filter = filter,
        .observer = &observer,
        .totals_only =
            !filter->patterns[SELECT_FOCUS].count && !filter->patterns[SELECT_EXCLUDE].count &&
            !filter->patterns[SELECT_LOCK].count && !filter->patterns[SELECT_HIDE].count &&
            !filter->patterns[SELECT_ALLOC_FN].count,
        .may_cut_stalls = true,
        .progress = options.progress,
    };
    struct profile *profile = profile_load(&path, 1, &load, error);
    if (profile) {
        if (!collector.grid.interval_ns)
            lay_grid(&collector, profile);
        describe_load(&collector, profile);
        add_processes(&collector, &(struct cell_source){profile, filter, collector.grid});
        describe_stalls(timeline);
    }
    collector_free(&collector);
    if (!profile)
        return false;
    profile_free(profile);
    return true;
}

/* From the first selected phase's start to the last one's end. Empty if there is none. */
static struct window phase_window(const struct timeline *timeline, const struct filter *filter)
{
    struct window window = {UINT64_MAX, 0};
    vec_each (process, &timeline->processes) {
        vec_each (phase, &process->phases) {
            if (timeline_selects_phase(filter, phase->name)) {
                window.from_ns = MIN(window.from_ns, phase->start_ns);
                window.to_ns = MAX(window.to_ns, phase->end_ns);
            }
        }
    }
    return window;
}

bool timeline_load(struct timeline *timeline, const char *path, const struct filter *filter,
                   struct timeline_options options, struct error *error)
{
    static const struct filter everything;
    filter = filter ?: &everything;
    if (!load_window(timeline, path, filter, options, (struct window){0, UINT64_MAX}, error))
        return false;
    if (!filter->patterns[SELECT_PHASE].count)
        return true;
    struct window window = phase_window(timeline, filter);
    if (window.from_ns >= window.to_ns)
        return true;
    timeline_free(timeline);
    return load_window(timeline, path, filter, options, window, error);
}

void timeline_free(struct timeline *timeline)
{
    vec_each (process, &timeline->processes)
        timeline_process_free(process);
    timeline_process_free(&timeline->total);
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
