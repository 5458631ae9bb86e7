/* Lays out a timeline from the survey alone: its intervals, and each process's phases and pauses.
 */
#include "analysis/timeline_cells.h"

#include "trace/describe.h"

#include <math.h>
#include <sys/param.h>

enum { DEFAULT_MAX_INTERVALS = 1000, LEAST_INTERVAL_NS = 1000000 };

/* On the capture's clock. It is empty unless it starts before it ends. */
struct window {
    uint64_t from_ns, to_ns;
};

static struct window overlap(struct window window, uint64_t from_ns, uint64_t to_ns)
{
    return (struct window){MAX(window.from_ns, from_ns), MIN(window.to_ns, to_ns)};
}

static bool is_empty(struct window window)
{
    return window.from_ns >= window.to_ns;
}

/* Empty for a process that is not selected. */
static struct window life_within(struct window window, const struct process *process)
{
    if (!process->selected)
        return (struct window){0};
    return overlap(window, process->start_ns, MAX(process->end_ns, process->start_ns + 1));
}

/* The selected range; with --phase, from the first selected phase's start to the last one's end. */
static struct window choose_window(const struct scope *scope)
{
    const struct profile_capture *capture = scope_capture(scope);
    struct window range = overlap((struct window){capture->from_ns, capture->to_ns},
                                  capture->start_ns, capture->end_ns);
    range.to_ns = MAX(range.to_ns, range.from_ns);
    if (!selection_uses(scope->selection, SELECT_PHASE))
        return range;
    struct window phases = {UINT64_MAX, 0};
    vec_each (image, &scope->survey->images) {
        struct window life = life_within(range, scope_process(scope, image));
        vec_each (stretch, &image->stretches) {
            struct window part = overlap(life, stretch->start_ns, stretch->end_ns);
            if (scope->phases[stretch->phase].selected && !is_empty(part))
                phases = (struct window){MIN(phases.from_ns, part.from_ns),
                                         MAX(phases.to_ns, part.to_ns)};
        }
    }
    return is_empty(phases) ? range : phases;
}

/* The least of 1, 2, 5, 10, 20... times `step_ns` that is at least `wanted_ns`. */
static uint64_t widen(uint64_t step_ns, uint64_t wanted_ns)
{
    uint64_t width_ns = step_ns;
    for (unsigned i = 0; width_ns < wanted_ns && width_ns < UINT64_MAX / 5; i++)
        width_ns = i % 3 == 1 ? width_ns / 2 * 5 : width_ns * 2;
    return MAX(width_ns, wanted_ns);
}

uint64_t timeline_finest_ns(const struct profile *profile)
{
    uint64_t finest_ns = LEAST_INTERVAL_NS;
    vec_each (process, &profile->processes)
        finest_ns = MAX(finest_ns, process->interval_ns);
    return finest_ns;
}

/* Joins the span to the one before if it continues it under the same name. */
static void add_span(timeline_spans *spans, uint64_t start_ns, uint64_t end_ns, const char *name)
{
    struct timeline_span *last = spans->count ? &spans->items[spans->count - 1] : NULL;
    if (last && last->end_ns == start_ns && (!name || strcmp(last->name, name) == 0))
        last->end_ns = end_ns;
    else
        vec_push(spans, (struct timeline_span){name ? xstrdup(name) : NULL, start_ns, end_ns});
}

static void add_recorded_time(const struct timeline *timeline, struct timeline_process *process,
                              uint64_t start_ns, uint64_t end_ns)
{
    for (size_t i = timeline_interval_at(timeline, process, start_ns);
         i < process->intervals.count && process->intervals.items[i].start_ns < end_ns; i++) {
        struct timeline_interval *interval = &process->intervals.items[i];
        interval->recorded_ns += MIN(interval->end_ns, end_ns) - MAX(interval->start_ns, start_ns);
    }
}

static void add_stretches(const struct timeline *timeline, struct timeline_process *process,
                          const struct scope *scope, const struct surveyed_image *image,
                          struct window life)
{
    bool was_paused = false;
    vec_each (stretch, &image->stretches) {
        bool recording = stretch->recording && !stretch->failed;
        process->resumed |= was_paused && recording && stretch->start_ns < life.to_ns;
        was_paused = !recording;
        struct window part = overlap(life, stretch->start_ns, stretch->end_ns);
        if (is_empty(part))
            continue;
        uint64_t start_ns = timeline_relative_ns(timeline, part.from_ns);
        uint64_t end_ns = timeline_relative_ns(timeline, part.to_ns);
        if (stretch->phase)
            add_span(&process->phases, start_ns, end_ns,
                     scope->survey->phases.items[stretch->phase]);
        if (!recording)
            add_span(&process->pauses, start_ns, end_ns, NULL);
        else if (scope->phases[stretch->phase].selected)
            add_recorded_time(timeline, process, start_ns, end_ns);
    }
}

static void add_intervals(const struct timeline *timeline, struct timeline_process *process)
{
    uint64_t width_ns = timeline->interval_ns;
    process->first_interval = (process->start_ns - timeline->from_ns) / width_ns;
    for (uint64_t edge_ns = timeline->from_ns + process->first_interval * width_ns;
         edge_ns < process->end_ns;) {
        struct timeline_interval interval = {.start_ns = MAX(edge_ns, process->start_ns)};
        interval.end_ns = edge_ns += MIN(width_ns, process->end_ns - edge_ns);
        for (int series = 0; series < SERIES_COUNT; series++)
            interval.values[series] = process->initial[series] = NAN;
        vec_push(&process->intervals, interval);
    }
}

static bool is_in_stall(const struct scope *scope, const struct process *process, uint64_t time_ns)
{
    const struct profile_capture *capture = scope_capture(scope);
    bool named = (capture->from_named && time_ns == capture->from_ns) ||
                 (capture->to_named && time_ns == capture->to_ns);
    return !named && process_stall_at(scope->profile, process, time_ns);
}

static void add_process(struct timeline *timeline, const struct scope *scope,
                        const struct surveyed_image *image, struct window life)
{
    const struct process *process = scope_process(scope, image);
    struct timeline_process added = {
        .pid = process->pid,
        .distinct_pid = process->distinct_pid,
        .image = scope_process_index(scope, image),
        .command = xstrdup(process->command),
        .cpus = process->cpus,
        .start_ns = timeline_relative_ns(timeline, life.from_ns),
        .end_ns = timeline_relative_ns(timeline, life.to_ns),
        .running = process->ending == PROCESS_RUNNING,
        .sampled = process->sample_bytes != 0,
    };
    add_intervals(timeline, &added);
    vec_each (interval, &added.intervals) {
        interval->starts_stalled =
            is_in_stall(scope, process, timeline->origin_ns + interval->start_ns);
        interval->ends_stalled =
            is_in_stall(scope, process, timeline->origin_ns + interval->end_ns);
    }
    add_stretches(timeline, &added, scope, image, life);
    vec_push(&timeline->processes, added);
}

static void add_to_total(struct timeline_interval *sum, const struct timeline_interval *part)
{
    uint64_t whole_ns = sum->end_ns - sum->start_ns, part_ns = part->end_ns - part->start_ns;
    if (part->recorded_ns)
        sum->recorded_ns = MAX(sum->recorded_ns, whole_ns - (part_ns - part->recorded_ns));
    sum->starts_stalled |= part->starts_stalled;
    sum->ends_stalled |= part->ends_stalled;
}

static void add_total(struct timeline *timeline)
{
    struct timeline_process *total = &timeline->total;
    total->command = xstrdup("all processes");
    total->start_ns = total->end_ns = timeline->from_ns;
    vec_each (process, &timeline->processes) {
        total->end_ns = MAX(total->end_ns, process->end_ns);
        total->cpus = MAX(total->cpus, process->cpus);
        total->sampled |= process->sampled;
        total->running |= process->running;
    }
    add_intervals(timeline, total);
    vec_each (process, &timeline->processes)
        for (size_t i = 0; i < process->intervals.count; i++)
            add_to_total(&total->intervals.items[process->first_interval + i],
                         &process->intervals.items[i]);
}

static void note_merged_time(struct timeline *timeline, const struct survey *survey,
                             struct window window)
{
    vec_each (time, &survey->merged) {
        if (time->first_ns == time->last_ns ||
            is_empty(overlap(window, time->first_ns, time->last_ns + 1)))
            continue;
        timeline->merged_until_ns = timeline_relative_ns(timeline, time->last_ns + 1);
        timeline->longest_merged_ns =
            MAX(timeline->longest_merged_ns, time->last_ns + 1 - time->first_ns);
    }
}

void timeline_lay_out(struct timeline *timeline, const struct scope *scope,
                      struct timeline_options options)
{
    struct window window = choose_window(scope);
    timeline->origin_ns = scope->survey->start_ns;
    timeline->from_ns = timeline_relative_ns(timeline, window.from_ns);
    timeline->to_ns = timeline_relative_ns(timeline, window.to_ns);
    timeline->interval_ns = widen(
        MAX(options.interval_ns, timeline_finest_ns(scope->profile)),
        (window.to_ns - window.from_ns) / (options.max_intervals ?: DEFAULT_MAX_INTERVALS) + 1);
    vec_each (image, &scope->survey->images) {
        struct window life = life_within(window, scope_process(scope, image));
        if (!is_empty(life) && !image->process.is_unrecorded)
            add_process(timeline, scope, image, life);
    }
    add_total(timeline);
    note_merged_time(timeline, scope->survey, window);
    vec_each (given, &scope->survey->commands)
        vec_push(&timeline->commands,
                 (struct timeline_command){timeline_relative_ns(timeline, given->time_ns),
                                           command_name(given->command), xstrdup(given->name)});
}
