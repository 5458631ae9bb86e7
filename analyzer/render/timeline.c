#include "render/timeline.h"

#include "analysis/rank.h"
#include "analysis/series.h"

#include <math.h>
#include <sys/param.h>

enum {
    SPARK_WIDTH = 50,
    LEAST_SPARK_WIDTH = 16,
    ROW_WITHOUT_SPARK = 56,
    COMMAND_WIDTH = 60,
    SPANS_LISTED = 8,
    TRACKS_SHOWN = 8
};

struct series_rows {
    struct table table;
    size_t spark_width;
};

/* A column shows the highest of its intervals, so that a spike is never averaged away. */
static void add_sparkline(struct series_rows *rows, const double *values, size_t count, double low,
                          double high)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    char line[SPARK_WIDTH * sizeof "█"] = "", *end = line;
    size_t width = MIN(count, rows->spark_width);
    for (size_t column = 0; column < width; column++) {
        double value = NAN;
        for (size_t i = column * count / width; i < (column + 1) * count / width; i++)
            value = fmax(value, values[i]);
        double height = high > low ? (value - low) / (high - low) : 0;
        end = stpcpy(end, isfinite(value) && isfinite(height) ? bars[lround(height * 7)] : "·");
    }
    table_cell(&rows->table, "%s", line);
}

static void add_series_row(struct series_rows *rows, const char *title, const double *values,
                           size_t count, enum unit unit, const char *suffix)
{
    double low = 0, high = NAN, last = NAN, sum = 0, known = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i]))
            continue;
        low = fmin(low, values[i]);
        high = fmax(high, values[i]);
        sum += last = values[i];
        known++;
    }
    table_cell(&rows->table, "%s", title);
    add_sparkline(rows, values, count, low, high);
    const double figures[] = {known ? sum / known : NAN, high, last};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        table_cell(&rows->table, "%s%s", format_value(unit, figures[i]).text, known ? suffix : "");
}

static void add_tracks(struct series_rows *rows, const timeline_tracks *tracks, size_t count,
                       const char *kind)
{
    for (size_t i = 0; i < MIN(tracks->count, TRACKS_SHOWN); i++) {
        char *title = xasprintf("%s%s", tracks->items[i].name, kind);
        add_series_row(rows, title, tracks->items[i].values, count, UNIT_COUNT, "");
        free(title);
    }
}

static void render_spans(const struct output *out, const char *title, const timeline_spans *spans)
{
    char *text = NULL;
    for (size_t i = 0; i < MIN(spans->count, SPANS_LISTED); i++) {
        const struct timeline_span *span = &spans->items[i];
        text_append(&text, "%s%s%s%s to %s", i ? ", " : "", span->name ? span->name : "",
                    span->name ? " " : "", format_ns((double)span->start_ns).text,
                    format_ns((double)span->end_ns).text);
    }
    if (text)
        output_item(out, STYLE_PLAIN, "%s: %s%s", title, text,
                    spans->count > SPANS_LISTED ? ", …" : "");
    free(text);
}

static void add_series(struct series_rows *rows, const struct timeline_process *process,
                       enum series series, double *values)
{
    const struct series_info *info = &series_table[series];
    bool is_part = series >= SERIES_FIRST_PART, is_known = false;
    for (size_t i = 0; i < process->intervals.count; i++)
        is_known |= !isnan(values[i] = process->intervals.items[i].values[series]);
    char *title = xasprintf("%s%s", is_part ? "  " : "", info->title);
    if (is_known || !is_part)
        add_series_row(rows, title, values, process->intervals.count, info->unit,
                       info->per_second ? "/s" : "");
    free(title);
}

static void render_process(const struct output *out, const struct timeline_process *process)
{
    size_t count = process->intervals.count;
    double *values = xcalloc(count, sizeof *values);
    size_t room = MAX(out->width, ROW_WITHOUT_SPARK + LEAST_SPARK_WIDTH) - ROW_WITHOUT_SPARK;
    struct series_rows rows = {.spark_width = out->width ? MIN(room, SPARK_WIDTH) : SPARK_WIDTH};
    table_column(&rows.table, COLUMN_PLACE, "");
    table_column(&rows.table, COLUMN_TEXT, "");
    table_column(&rows.table, COLUMN_NUMBER, "mean")->spareness = 1;
    table_column(&rows.table, COLUMN_NUMBER, "max");
    table_column(&rows.table, COLUMN_NUMBER, "last");
    for (int series = 0; series < SERIES_FIRST_PART; series++) {
        add_series(&rows, process, series, values);
        for (int part = SERIES_FIRST_PART; series == SERIES_RSS && part < SERIES_COUNT; part++)
            add_series(&rows, process, part, values);
    }
    add_tracks(&rows, &process->metrics, count, "");
    add_tracks(&rows, &process->segments, count, " runs");
    table_print(&rows.table, out);
    render_spans(out, "phases", &process->phases);
    render_spans(out, "paused", &process->pauses);
    free(values);
}

static void render_commands(const struct output *out, const struct timeline *timeline)
{
    char *text = NULL;
    vec_each (command, &timeline->commands)
        text_append(&text, "%s%s%s%s at %s", text ? ", " : "", command->action,
                    *command->name ? " " : "", command->name,
                    format_ns((double)command->time_ns).text);
    if (text)
        output_item(out, STYLE_PLAIN, "commands: %s", text);
    free(text);
}

void render_timeline(const struct output *out, const struct timeline *timeline, size_t top)
{
    output_line(out, STYLE_BOLD, "%s to %s, in intervals of %s%s%s",
                format_ns((double)timeline->from_ns).text, format_ns((double)timeline->to_ns).text,
                format_ns((double)timeline->interval_ns).text, *timeline->selection ? " · " : "",
                timeline->selection);
    vec_each (limitation, &timeline->limitations)
        output_item(out, STYLE_WARNING, "%s", *limitation);
    render_commands(out, timeline);
    ranking busiest = {0};
    for (uint32_t id = 0; id < timeline->processes.count; id++) {
        double events = 0;
        vec_each (interval, &timeline->processes.items[id].intervals)
            events += (double)interval->allocs + (double)interval->acquisitions;
        vec_push(&busiest, (struct ranked){id, "", NULL, events});
    }
    size_t all = ranking_finish(&busiest, top);
    if (all > busiest.count) {
        output_heading(
            out,
            "Sum of all %zu process images; the busiest follow, and --top or --pid shows others",
            all);
        render_process(out, &timeline->total);
    }
    vec_each (row, &busiest) {
        const struct timeline_process *process = &timeline->processes.items[row->id];
        char *printable = text_printable(process->command),
             *command = text_shorten(printable, COMMAND_WIDTH);
        output_heading(out, "%s (pid %u, %s to %s)", command, process->pid,
                       format_ns((double)process->start_ns).text,
                       format_ns((double)process->end_ns).text);
        render_process(out, process);
        free(command);
        free(printable);
    }
    vec_free(&busiest);
}
