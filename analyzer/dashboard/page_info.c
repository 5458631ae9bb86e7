#include "dashboard/page_parts.h"
#include "render/memory.h"

#include <math.h>

enum { MAX_ROWS = 1000, MAX_COMMAND_COLUMNS = 600 };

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
    return json_pack("{ss ss ss ss ss ss so sb sb sb sb}", "key", info->key, "label", info->label,
                     "unit", page_unit_name(info->unit), "domain", domains[info->domain], "base",
                     metric_table[info->base].key, "help", info->help, "percentile", percentile,
                     "is_of_innermost", info->is_of_innermost, "is_share",
                     info->formula == FORMULA_SHARE, "is_signed",
                     info->formula == FORMULA_SIGNED_SUM, "needs_whole_run",
                     info->formula == FORMULA_PEAK || info->unmeasured & IF_RANGE);
}

json_t *page_metrics_json(void)
{
    json_t *metrics = json_array();
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        json_array_append_new(metrics, metric_json(&metric_table[metric]));
    return metrics;
}

/* The few metrics that the tables of this view show. */
static json_t *row_json(const char *name, const struct profile *profile, const struct tally *tally,
                        uint64_t duration_ns)
{
    static const enum metric shown[] = {METRIC_ALLOCS, METRIC_BYTES, METRIC_PEAK_BYTES,
                                        METRIC_ACQUISITIONS, METRIC_WAIT_NS};
    json_t *values = json_object();
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        json_object_set_new(values, metric_table[shown[i]].key,
                            json_figure(metric_value(profile, tally, shown[i])));
    return json_pack("{so so so}", "name", json_text(name), "duration_ns",
                     json_figure((double)duration_ns), "values", values);
}

static json_t *process_json(const struct profile *profile, const struct process *process)
{
    char *printable = text_printable(process->command);
    char *command = text_shorten(printable, MAX_COMMAND_COLUMNS);
    json_t *row = row_json(command, profile, &process->tally, process->end_ns - process->start_ns);
    free(command);
    free(printable);
    json_object_update_new(
        row, json_pack("{sI ss si si so}", "pid", (json_int_t)process->pid, "ended",
                       process_ending_name(process->ending), "exit_status", process->exit_status,
                       "signal", process->signal, "cpu_ns", json_figure((double)process->cpu_ns)));
    return row;
}

static int by_falling_bytes(const void *left, const void *right)
{
    int64_t a = ((const struct process *)left)->tally.sums[SUM_BYTES];
    int64_t b = ((const struct process *)right)->tally.sums[SUM_BYTES];
    return (a < b) - (a > b);
}

static void add_processes(json_t *info, const struct profile *profile)
{
    VEC(struct process) selected = {0};
    vec_each (process, &profile->processes)
        if (process->selected)
            vec_push(&selected, *process);
    if (selected.count > MAX_ROWS)
        vec_sort(&selected, by_falling_bytes);
    json_t *rows = json_array();
    vec_each (process, &selected)
        if (json_array_size(rows) < MAX_ROWS)
            json_array_append_new(rows, process_json(profile, process));
    json_object_set_new(info, "processes", rows);
    json_object_set_new(info, "process_count", json_integer((json_int_t)selected.count));
    vec_free(&selected);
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
    add_processes(info, profile);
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
