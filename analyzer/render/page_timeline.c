#include "render/json.h"
#include "render/page_parts.h"

#include <sys/param.h>

/* More than a chart's width can tell apart. */
enum { MAX_SPANS = 1000, MAX_SEGMENT_LANES = 8 };

static const enum series charted[] = {SERIES_HEAP, SERIES_RSS, SERIES_CPU, SERIES_BYTE_RATE,
                                      SERIES_WAIT};

static int by_time(const void *left, const void *right)
{
    const struct slice_edge *a = left, *b = right;
    return a->time_ns == b->time_ns ? b->named - a->named : a->time_ns > b->time_ns ? 1 : -1;
}

/* Processes have phases and pauses of their own, and the page has one lane for each. */
static const struct timeline_process *leading_process(const struct timeline *timeline)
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

static uint64_t end_ns(const struct timeline *timeline)
{
    return MAX(timeline->total.end_ns, timeline->from_ns + 1);
}

void page_lay_edges(struct slices *slices, const struct timeline *timeline)
{
    typeof(slices->edges) all = {0};
    vec_each (interval, &timeline->total.intervals)
        if (!interval->starts_stalled)
            vec_push(&all, (struct slice_edge){interval->start_ns, false});
    const timeline_spans *phases = &leading_process(timeline)->phases;
    for (size_t i = 0; i < MIN(phases->count, MAX_SPANS); i++)
        vec_push(&all, (struct slice_edge){phases->items[i].start_ns, true});
    for (size_t i = 0; i < MIN(timeline->commands.count, MAX_SPANS); i++)
        vec_push(&all, (struct slice_edge){timeline->commands.items[i].time_ns, true});
    vec_sort(&all, by_time);

    uint64_t last_ns = timeline->from_ns;
    vec_push(&slices->edges, (struct slice_edge){last_ns, true});
    vec_each (edge, &all) {
        if (edge->time_ns > last_ns && edge->time_ns < end_ns(timeline)) {
            vec_push(&slices->edges, *edge);
            last_ns = edge->time_ns;
        }
    }
    vec_push(&slices->edges, (struct slice_edge){end_ns(timeline), true});
    vec_free(&all);
}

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

static json_t *segment_json(const struct segment_activity *segment, const struct slices *steps)
{
    const struct slice_edge *edges = steps->edges.items;
    size_t count = steps->edges.count - 1, start = 0;
    json_t *spans = json_array();
    for (size_t i = 0; i < count; i++) {
        if (!segment->active[i])
            start = i + 1;
        else if (i + 1 == count || !segment->active[i + 1])
            json_array_append_new(spans, span_json("", edges[start].time_ns, edges[i + 1].time_ns));
    }
    return json_pack("{so so}", "name", json_text(segment->name), "spans", spans);
}

static json_t *series_json(const struct timeline *timeline, enum series series)
{
    const struct series_info *info = &series_table[series];
    json_t *values = json_array();
    vec_each (interval, &timeline->total.intervals)
        json_array_append_new(values, json_figure(interval->values[series]));
    return json_pack("{ss ss ss+ ss sb so}", "key", info->key, "title", info->title, "unit",
                     page_unit_name(info->unit), info->per_second ? "_per_s" : "", "meaning",
                     info->meaning, "is_level", info->level, "values", values);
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

json_t *page_timeline_json(const struct timeline *timeline, const struct slices *steps,
                           const segment_activities *segments)
{
    json_t *edges = json_array(), *series = json_array(), *lanes = json_array();
    vec_each (interval, &timeline->total.intervals)
        json_array_append_new(edges, json_figure((double)interval->start_ns));
    json_array_append_new(edges, json_figure((double)end_ns(timeline)));
    for (size_t i = 0; i < COUNT_OF(charted); i++)
        json_array_append_new(series, series_json(timeline, charted[i]));
    for (size_t i = 0; i < MIN(segments->count, MAX_SEGMENT_LANES); i++)
        json_array_append_new(lanes, segment_json(&segments->items[i], steps));
    const struct timeline_process *leader = leading_process(timeline);
    return json_pack("{so so so so so so so}", "edges_ns", edges, "interval_ns",
                     json_figure((double)timeline->interval_ns), "series", series, "phases",
                     spans_json(&leader->phases), "pauses", spans_json(&leader->pauses), "segments",
                     lanes, "commands", commands_json(timeline));
}
