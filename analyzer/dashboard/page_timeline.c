#include "dashboard/page_parts.h"
#include "render/json.h"

#include <sys/param.h>

/* More than a chart's width can tell apart. */
enum { MAX_SPANS = 1000, MAX_SEGMENT_LANES = 8 };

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

static json_t *segment_json(const struct segment_activity *segment, const slice_edges *steps)
{
    const struct slice_edge *edges = steps->items;
    size_t count = steps->count - 1, start = 0;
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

json_t *page_timeline_json(const struct timeline *timeline, const struct activities *activities)
{
    json_t *edges = json_array(), *series = json_array(), *lanes = json_array();
    vec_each (interval, &timeline->total.intervals)
        json_array_append_new(edges, json_figure((double)interval->start_ns));
    json_array_append_new(edges, json_figure((double)timeline_end_ns(timeline)));
    for (size_t i = 0; i < COUNT_OF(charted); i++)
        json_array_append_new(series, series_json(timeline, charted[i]));
    for (size_t i = 0; i < MIN(activities->segments.count, MAX_SEGMENT_LANES); i++)
        json_array_append_new(lanes,
                              segment_json(&activities->segments.items[i], &activities->steps));
    const struct timeline_process *leader = timeline_leading_process(timeline);
    return json_pack("{so so so so so so so}", "edges_ns", edges, "interval_ns",
                     json_figure((double)timeline->interval_ns), "series", series, "phases",
                     spans_json(&leader->phases), "pauses", spans_json(&leader->pauses), "segments",
                     lanes, "commands", commands_json(timeline));
}
