/* A timeline as JSON and CSV. */
#include "render/timeline.h"

#include <math.h>

/* A count of 0 is known only where the series that it feeds is. Others stay, so that sums hold. */
static double known_count(const struct timeline_interval *interval, uint64_t count,
                          enum series series)
{
    return count || !isnan(interval->values[series]) ? (double)count : NAN;
}

static json_t *count_json(const struct timeline_interval *interval, uint64_t count,
                          enum series series)
{
    return json_figure(known_count(interval, count, series));
}

static json_t *tracks_json(const timeline_tracks *tracks, size_t index)
{
    json_t *object = json_object();
    vec_each (track, tracks) {
        char *name = text_valid_utf8(track->name);
        if (!isnan(track->values[index]))
            json_object_set_new(object, name, json_figure(track->values[index]));
        free(name);
    }
    return object;
}

static json_t *intervals_json(const struct timeline_process *process)
{
    json_t *list = json_array();
    vec_each (interval, &process->intervals) {
        size_t index = (size_t)(interval - process->intervals.items);
        json_t *row = json_pack(
            "{sI sI sI so so so so}", "start_ns", (json_int_t)interval->start_ns, "end_ns",
            (json_int_t)interval->end_ns, "recorded_ns", (json_int_t)interval->recorded_ns,
            "allocs", count_json(interval, interval->allocs, SERIES_ALLOC_RATE), "bytes",
            count_json(interval, interval->bytes, SERIES_BYTE_RATE), "acquisitions",
            count_json(interval, interval->acquisitions, SERIES_WAIT), "contended",
            count_json(interval, interval->contended, SERIES_WAIT));
        for (int series = 0; series < SERIES_COUNT; series++)
            json_object_set_new(row, series_table[series].key,
                                json_figure(interval->values[series]));
        if (process->pid)
            json_object_update_new(row,
                                   json_pack("{so so so}", "phase",
                                             json_text(timeline_phase_of(process, interval)),
                                             "segments", tracks_json(&process->segments, index),
                                             "metrics", tracks_json(&process->metrics, index)));
        json_array_append_new(list, row);
    }
    return list;
}

static json_t *spans_json(const timeline_spans *spans)
{
    json_t *list = json_array();
    vec_each (span, spans)
        json_array_append_new(list, json_pack("{so* sI sI}", "name",
                                              span->name ? json_text(span->name) : NULL, "start_ns",
                                              (json_int_t)span->start_ns, "end_ns",
                                              (json_int_t)span->end_ns));
    return list;
}

static json_t *process_json(const struct timeline_process *process)
{
    json_t *trims = json_array();
    vec_each (trim, &process->trims)
        json_array_append_new(trims, json_pack("{sI sb}", "time_ns", (json_int_t)trim->time_ns,
                                               "supported", trim->supported));
    return json_pack("{sI so so sI sI sb so so so so}", "pid", (json_int_t)process->pid, "command",
                     json_text(process->command), "cpus", json_figure(process->cpus), "start_ns",
                     (json_int_t)process->start_ns, "end_ns", (json_int_t)process->end_ns,
                     "running", process->running, "phases", spans_json(&process->phases), "pauses",
                     spans_json(&process->pauses), "trims", trims, "intervals",
                     intervals_json(process));
}

json_t *timeline_json(const struct timeline *timeline)
{
    json_t *commands = json_array(), *processes = json_array();
    vec_each (command, &timeline->commands)
        json_array_append_new(
            commands, json_pack("{sI ss so}", "time_ns", (json_int_t)command->time_ns, "action",
                                command->action, "name", json_text(command->name)));
    vec_each (process, &timeline->processes)
        json_array_append_new(processes, process_json(process));
    return json_pack("{si sb so sI sI sI sI so s{so} so}", "schema", JSON_SCHEMA, "complete",
                     timeline->complete, "limitations",
                     json_texts(timeline->limitations.items, timeline->limitations.count),
                     "from_ns", (json_int_t)timeline->from_ns, "to_ns", (json_int_t)timeline->to_ns,
                     "interval_ns", (json_int_t)timeline->interval_ns, "merged_until_ns",
                     (json_int_t)timeline->merged_until_ns, "commands", commands, "total",
                     "intervals", intervals_json(&timeline->total), "processes", processes);
}

/* A leading quote keeps a spreadsheet from running a name as a formula. */
static void write_csv_text(FILE *file, const char *prefix, const char *text)
{
    char *printable = text_printable(text ? text : "");
    fprintf(file, ",\"%s%s", prefix,
            !*prefix && *printable && strchr("=+-@", *printable) ? "'" : "");
    for (const char *letter = printable; *letter; letter++)
        fprintf(file, *letter == '"' ? "%c\"" : "%c", *letter);
    fputc('"', file);
    free(printable);
}

static void write_csv_number(FILE *file, double value)
{
    if (isfinite(value))
        fprintf(file, ",%.15g", value);
    else
        fputc(',', file);
}

static const timeline_tracks *tracks_of(const struct timeline_process *process, bool segments)
{
    return segments ? &process->segments : &process->metrics;
}

static text_list track_names(const struct timeline *timeline, bool segments)
{
    text_list names = {0};
    vec_each (process, &timeline->processes) {
        vec_each (track, tracks_of(process, segments)) {
            bool known = false;
            vec_each (name, &names)
                known |= strcmp(*name, track->name) == 0;
            if (!known)
                vec_push(&names, track->name);
        }
    }
    return names;
}

static void write_csv_row(FILE *file, const struct timeline_process *process, size_t index,
                          const text_list names[2])
{
    const struct timeline_interval *interval = &process->intervals.items[index];
    fprintf(file, "%u", process->pid);
    const double numbers[] = {(double)interval->start_ns,
                              (double)interval->end_ns,
                              (double)interval->recorded_ns,
                              known_count(interval, interval->allocs, SERIES_ALLOC_RATE),
                              known_count(interval, interval->bytes, SERIES_BYTE_RATE),
                              known_count(interval, interval->acquisitions, SERIES_WAIT),
                              known_count(interval, interval->contended, SERIES_WAIT)};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        write_csv_number(file, numbers[i]);
    for (int series = 0; series < SERIES_FIRST_PART; series++)
        write_csv_number(file, interval->values[series]);
    write_csv_text(file, "", timeline_phase_of(process, interval));
    for (int segments = 0; segments < 2; segments++) {
        vec_each (name, &names[segments]) {
            double value = NAN;
            vec_each (track, tracks_of(process, segments))
                value = strcmp(track->name, *name) == 0 ? track->values[index] : value;
            write_csv_number(file, value);
        }
    }
    for (int series = SERIES_FIRST_PART; series < SERIES_COUNT; series++)
        write_csv_number(file, interval->values[series]);
    fputc('\n', file);
}

void timeline_write_csv(FILE *file, const struct timeline *timeline)
{
    text_list names[2] = {track_names(timeline, false), track_names(timeline, true)};
    fputs("pid,start_ns,end_ns,recorded_ns,allocs,bytes,acquisitions,contended", file);
    for (int series = 0; series < SERIES_FIRST_PART; series++)
        fprintf(file, ",%s", series_table[series].key);
    fputs(",phase", file);
    for (int segments = 0; segments < 2; segments++)
        vec_each (name, &names[segments])
            write_csv_text(file, segments ? "segment:" : "metric:", *name);
    /* Last, so that scripts which count columns find the others where they always were. */
    for (int series = SERIES_FIRST_PART; series < SERIES_COUNT; series++)
        fprintf(file, ",%s", series_table[series].key);
    fputc('\n', file);
    vec_each (process, &timeline->processes)
        for (size_t i = 0; i < process->intervals.count; i++)
            write_csv_row(file, process, i, names);
    vec_free(&names[0]);
    vec_free(&names[1]);
}
