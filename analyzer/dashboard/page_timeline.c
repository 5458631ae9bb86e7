#include "dashboard/page_parts.h"

#include <math.h>
#include <sys/param.h>

/* More than a chart's width can tell apart. */
enum { MAX_SPANS = 1000, MAX_SEGMENT_LANES = 6 };
enum { MAX_PROCESS_INTERVALS = 20000, MAX_PROCESS_SPANS = 10000 };

static const enum series charted[] = {SERIES_HEAP, SERIES_RSS, SERIES_CPU, SERIES_BYTE_RATE,
                                      SERIES_WAIT};

static json_t *span_json(const char *name, uint64_t from_ns, uint64_t to_ns)
{
    return json_pack("{so so so}", "name", json_text(name ?: ""), "start_ns",
                     json_figure((double)from_ns), "end_ns", json_figure((double)to_ns));
}

static json_t *spans_json(const timeline_spans *spans)
{
    json_t *list = json_array();
    for (size_t i = 0; i < MIN(spans->count, MAX_SPANS); i++) {
        const struct timeline_span *span = &spans->items[i];
        json_array_append_new(list, span_json(span->name, span->start_ns, span->end_ns));
    }
    return list;
}

static bool is_active(const struct sliced_run *run, const char *name, size_t step)
{
    vec_each (path, &run->segments)
        if (path->name == name && path->active && path->active[step])
            return true;
    return false;
}

static json_t *segment_json(const struct sliced_run *run, const char *name)
{
    const struct slice_edge *edges = run->steps.items;
    size_t count = run->steps.count - 1, start = 0;
    json_t *spans = json_array();
    for (size_t i = 0; i < count; i++) {
        if (!is_active(run, name, i))
            start = i + 1;
        else if (i + 1 == count || !is_active(run, name, i + 1))
            json_array_append_new(spans, span_json("", edges[start].time_ns, edges[i + 1].time_ns));
    }
    return json_pack("{so so}", "name", json_text(name), "spans", spans);
}

/* The time that an image's threads were alive in each of its intervals. Allocated. */
static double *thread_times(const struct timeline *timeline, const struct timeline_process *process,
                            const struct profile *profile)
{
    double *times = xcalloc(process->intervals.count, sizeof *times);
    vec_each (thread, &profile->threads) {
        if (process != &timeline->total && thread->process != process->image)
            continue;
        const struct process *image = &profile->processes.items[thread->process];
        uint64_t start_ns = timeline_relative_ns(timeline, thread->start_ns),
                 end_ns = timeline_relative_ns(timeline, thread->end_ns);
        for (size_t i = 0; image->selected && !image->is_unrecorded && i < process->intervals.count;
             i++) {
            const struct timeline_interval *interval = &process->intervals.items[i];
            times[i] += fmax(0, (double)MIN(end_ns, interval->end_ns) -
                                    (double)MAX(start_ns, interval->start_ns));
        }
    }
    return times;
}

static json_t *thread_times_json(const struct timeline *timeline,
                                 const struct timeline_process *process,
                                 const struct profile *profile)
{
    json_t *list = json_array();
    double *times = thread_times(timeline, process, profile);
    for (size_t i = 0; i < process->intervals.count; i++)
        json_array_append_new(list, json_figure(times[i]));
    free(times);
    return list;
}

/* Rates are spread over the total's intervals, so that those of several images add up. */
static json_t *shares_json(const struct timeline *timeline, const struct timeline_process *process,
                           enum series series)
{
    json_t *values = json_array();
    for (size_t i = 0; i < process->intervals.count; i++) {
        const struct timeline_interval *own = &process->intervals.items[i],
                                       *all = &timeline->total.intervals
                                                   .items[process->first_interval + i];
        double part =
            series == SERIES_CPU
                ? (double)(own->end_ns - own->start_ns) / (double)(all->end_ns - all->start_ns)
            : series_table[series].per_second ? (double)own->recorded_ns / (double)all->recorded_ns
                                              : 1;
        json_array_append_new(values, json_figure(round(own->values[series] * part * 100) / 100));
    }
    return values;
}

static json_t *image_json(const struct timeline *timeline, const struct timeline_process *process,
                          const struct sliced_run *run)
{
    json_t *values =
        json_pack("{so}", "thread_ns", thread_times_json(timeline, process, run->profile));
    for (size_t i = 0; i < COUNT_OF(charted); i++)
        json_object_set_new(values, series_table[charted[i]].key,
                            shares_json(timeline, process, charted[i]));
    for (int part = SERIES_FIRST_PART; part < SERIES_COUNT; part++)
        json_object_set_new(values, series_table[part].key, shares_json(timeline, process, part));
    return values;
}

static int heaviest_first(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a < b) - (a > b);
}

/* The least weight of an image whose series there is room for. */
static double least_charted_weight(const struct timeline *timeline, const struct profile *profile)
{
    VEC(double) weights = {0}; /* one for each interval */
    vec_each (process, &timeline->processes) {
        double weight = tally_weight(profile, &profile->processes.items[process->image].tally);
        for (size_t i = 0; i < process->intervals.count; i++)
            vec_push(&weights, weight);
    }
    vec_sort(&weights, heaviest_first);
    double least = weights.count > MAX_PROCESS_INTERVALS
                       ? nextafter(weights.items[MAX_PROCESS_INTERVALS], INFINITY)
                       : 0;
    vec_free(&weights);
    return least;
}

static json_t *images_json(const struct timeline *timeline, const struct sliced_run *run)
{
    const struct profile *profile = run->profile;
    json_t *images = json_array();
    double least = least_charted_weight(timeline, profile);
    size_t spans = 0;
    vec_each (process, &timeline->processes) {
        spans += process->phases.count + process->pauses.count;
        bool has_spans = spans <= MAX_PROCESS_SPANS;
        bool has_room =
            tally_weight(profile, &profile->processes.items[process->image].tally) >= least;
        json_array_append_new(
            images,
            json_pack("{so so so sI sI so so}", "start_ns", json_figure((double)process->start_ns),
                      "phases", has_spans ? spans_json(&process->phases) : json_null(), "pauses",
                      has_spans ? spans_json(&process->pauses) : json_null(), "owner",
                      (json_int_t)run->slices.owners.of_images.items[process->image], "first",
                      (json_int_t)process->first_interval, "end_ns",
                      json_figure((double)process->end_ns), "values",
                      has_room ? image_json(timeline, process, run) : json_null()));
    }
    return images;
}

static json_t *series_json(const struct timeline *timeline, enum series series)
{
    const struct series_info *info = &series_table[series];
    json_t *values = json_array();
    vec_each (interval, &timeline->total.intervals)
        json_array_append_new(values, json_figure(interval->values[series]));
    json_t *parts = json_array();
    for (int part = SERIES_FIRST_PART; series == SERIES_RSS && part < SERIES_COUNT; part++)
        json_array_append_new(parts, series_json(timeline, part));
    return json_pack("{ss ss ss+ ss sb so so}", "key", info->key, "title", info->title, "unit",
                     page_unit_name(info->unit), info->per_second ? "_per_s" : "", "meaning",
                     info->meaning, "is_level", info->level, "values", values, "parts", parts);
}

static json_t *commands_json(const struct timeline *timeline)
{
    json_t *commands = json_array();
    for (size_t i = 0; i < MIN(timeline->commands.count, MAX_SPANS); i++) {
        const struct timeline_command *command = &timeline->commands.items[i];
        json_array_append_new(
            commands, json_pack("{so ss so}", "time_ns", json_figure((double)command->time_ns),
                                "action", command->action, "name", json_text(command->name)));
    }
    return commands;
}

json_t *page_timeline_json(const struct timeline *timeline, const struct sliced_run *run)
{
    json_t *edges = json_array(), *series = json_array(), *lanes = json_array();
    vec_each (interval, &timeline->total.intervals)
        json_array_append_new(edges, json_figure((double)interval->start_ns));
    json_array_append_new(edges, json_figure((double)timeline_end_ns(timeline)));
    for (size_t i = 0; i < COUNT_OF(charted); i++)
        json_array_append_new(series, series_json(timeline, charted[i]));
    for (size_t i = 0; i < MIN(run->profile->segments.count, MAX_SEGMENT_LANES); i++)
        json_array_append_new(lanes, segment_json(run, run->profile->segments.items[i].name));
    const struct timeline_process *leader = timeline_leading_process(timeline);
    return json_pack(
        "{so so so so so so so so so}", "edges_ns", edges, "tick_ns",
        json_figure(
            run->profile->processes.count ? (double)run->profile->processes.items->interval_ns : 0),
        "series", series, "thread_ns", thread_times_json(timeline, &timeline->total, run->profile),
        "images", images_json(timeline, run), "phases", spans_json(&leader->phases), "pauses",
        spans_json(&leader->pauses), "segments", lanes, "commands", commands_json(timeline));
}
