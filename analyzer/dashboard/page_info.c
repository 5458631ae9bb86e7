#include "dashboard/page_parts.h"
#include "render/deadlocks.h"
#include "render/memory.h"

#include <math.h>

enum { MAX_ROWS = 1000 };

const char *page_unit_name(enum unit unit)
{
    static const char *const names[] = {[UNIT_COUNT] = "count",
                                        [UNIT_BYTES] = "bytes",
                                        [UNIT_NS] = "ns",
                                        [UNIT_PERCENT] = "percent"};
    return names[unit];
}

static json_t *metric_json(const struct metric_info *info)
{
    static const char *const domains[] = {[DOMAIN_HEAP] = "heap",
                                          [DOMAIN_LOCKS] = "locks",
                                          [DOMAIN_MAPPINGS] = "mappings",
                                          [DOMAIN_SAMPLES] = "samples"};
    json_t *percentile =
        info->formula == FORMULA_PERCENTILE
            ? json_pack("{si ss}", "percent", info->percent, "among", metric_table[info->among].key)
            : json_null();
    return json_pack("{ss ss ss ss ss ss so sb sb sb sb sb}", "key", info->key, "label",
                     info->label, "unit", page_unit_name(info->unit), "domain",
                     domains[info->domain], "base", metric_table[info->base].key, "help",
                     info->help, "percentile", percentile, "is_of_innermost", info->is_of_innermost,
                     "is_timing", info->timing, "is_share", info->formula == FORMULA_SHARE,
                     "is_signed", info->formula == FORMULA_SIGNED_SUM, "needs_whole_run",
                     info->formula == FORMULA_PEAK || info->unmeasured & IF_RANGE);
}

json_t *page_metrics_json(void)
{
    json_t *metrics = json_array();
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        json_array_append_new(metrics, metric_json(&metric_table[metric]));
    return metrics;
}

json_t *page_figures_json(const struct profile *profile, const struct tally *tally)
{
    static const enum metric shown[] = {
        METRIC_ALLOCS,     METRIC_BYTES,         METRIC_PEAK_BYTES,
        METRIC_LOST_BYTES, METRIC_MAPPED_BYTES,  METRIC_ACQUISITIONS,
        METRIC_WAIT_NS,    METRIC_OTHER_WAIT_NS, METRIC_CPU_NS};
    json_t *values = json_object();
    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        double value = metric_value(profile, tally, shown[i]);
        if (!isnan(value))
            json_object_set_new(values, metric_table[shown[i]].key, json_figure(value));
    }
    return values;
}

static json_t *row_json(const char *name, const struct profile *profile, const struct tally *tally,
                        uint64_t duration_ns)
{
    return json_pack("{so so so}", "name", json_text(name), "duration_ns",
                     json_figure((double)duration_ns), "values", page_figures_json(profile, tally));
}

static json_t *phases_json(const struct profile *profile)
{
    json_t *rows = json_array();
    vec_each (phase, &profile->phases)
        if (json_array_size(rows) < MAX_ROWS)
            json_array_append_new(
                rows, row_json(phase->name, profile, &phase->tally, phase->duration_ns));
    return rows;
}

static json_t *segments_json(const struct profile *profile)
{
    json_t *rows = json_array();
    vec_each (segment, &profile->segments) {
        if (json_array_size(rows) == MAX_ROWS)
            break;
        json_t *row = row_json(segment->name, profile, &segment->tally, segment->duration_ns);
        json_object_set_new(row, "runs", json_figure((double)segment->runs));
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *custom_metric_json(const struct timeline_process *process,
                                  const struct timeline_track *track)
{
    double least = NAN, most = NAN, last = NAN;
    for (size_t i = 0; i < process->intervals.count; i++) {
        if (!isnan(track->values[i]))
            last = track->values[i];
        least = fmin(least, last);
        most = fmax(most, last);
    }
    return json_pack("{so sI so so so}", "name", json_text(track->name), "pid",
                     (json_int_t)process->pid, "least", json_figure(least), "most",
                     json_figure(most), "last", json_figure(last));
}

static json_t *custom_metrics_json(const struct timeline *timeline)
{
    json_t *rows = json_array();
    vec_each (process, &timeline->processes)
        vec_each (track, &process->metrics)
            if (json_array_size(rows) < MAX_ROWS)
                json_array_append_new(rows, custom_metric_json(process, track));
    return rows;
}

json_t *page_info_json(const struct profile *profile, const struct timeline *timeline)
{
    static const struct process none = {.host = ""};
    const struct process *first = profile->processes.count ? profile->processes.items : &none;
    json_t *info =
        json_pack("{so so so so so sI so so so}", "host", json_text(first->host), "cpus",
                  json_figure(first->cpus), "start_unix_ms",
                  json_figure(floor((double)profile->captures.items[0].start_unix_ns / 1e6)),
                  "recorded_ns", json_figure((double)profile->recorded_ns), "sample_bytes",
                  json_figure((double)profile->sample_bytes), "threads",
                  (json_int_t)profile->threads.count, "phases", phases_json(profile), "segments",
                  segments_json(profile), "custom_metrics", custom_metrics_json(timeline));
    json_object_set_new(info, "process_count", json_integer((json_int_t)profile->process_count));
    json_object_set_new(info, "deadlocks", deadlocks_json(profile));
    json_object_set_new(info, "has_all_events", json_boolean(profile->is_of_whole_processes));
    char *whole = sum_scope_text(profile), *peak = peak_scope_text(profile);
    json_object_set_new(info, "sum_scope", json_text(whole));
    json_object_set_new(info, "peak_scope", json_text(peak));
    memory_lines memory = memory_describe(profile);
    json_object_set_new(info, "memory", json_texts(memory.items, memory.count));
    memory_lines_free(&memory);
    free(whole);
    free(peak);
    return info;
}
