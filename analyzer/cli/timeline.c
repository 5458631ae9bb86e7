#include "render/timeline.h"
#include "cli/command.h"
#include "render/report.h"

#include <math.h>

enum { PROCESSES_SHOWN = 2, GROWN_STACKS_IN_JSON = 20 };

static void show_between(const struct output *out, const struct timeline *timeline,
                         const struct profile *profile)
{
    static const enum series levels[] = {SERIES_HEAP,     SERIES_LARGE,        SERIES_RSS,
                                         SERIES_RSS_HEAP, SERIES_RSS_MAPPINGS, SERIES_RSS_FILES,
                                         SERIES_RSS_OTHER};
    output_heading(out, "Between the two points%s",
                   profile->process_count > 1 ? ", summed over processes" : "");
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        double start = 0, end = 0;
        vec_each (process, &timeline->processes) {
            size_t count = process->intervals.count;
            start += process->start_ns <= timeline->from_ns ? process->initial[levels[i]] : 0;
            end += count && process->end_ns >= timeline->to_ns
                       ? process->intervals.items[count - 1].values[levels[i]]
                       : 0;
        }
        bool is_part = levels[i] >= SERIES_FIRST_PART;
        if (!is_part || !isnan(end - start))
            output_item(out, STYLE_PLAIN, "%s%s: %s to %s (%s)", is_part ? "RSS in " : "",
                        series_table[levels[i]].title, format_bytes(start).text,
                        format_bytes(end).text, format_change(UNIT_BYTES, end - start).text);
    }
    render_stacks(out, profile, METRIC_GROWTH_BYTES, 0);
    render_stacks(out, profile, METRIC_MAPPED_GROWTH_BYTES, 0);
}

/* `range` is the profile between two points, or null. */
static void show_timeline(const struct arguments *arguments, const struct timeline *timeline,
                          const struct profile *range, const char *format)
{
    if (strcmp(format, "csv") == 0) {
        vec_each (limitation, &timeline->limitations)
            command_warn("%s", *limitation);
        timeline_write_csv(stdout, timeline);
    } else if (strcmp(format, "json") == 0) {
        json_t *object = timeline_json(timeline);
        if (range)
            json_object_set_new(
                object, "grown_stacks",
                stacks_json(range, METRIC_GROWTH_BYTES,
                            arguments->top_given ? arguments->top : GROWN_STACKS_IN_JSON));
        json_print(object, stdout);
    } else {
        render_timeline(&arguments->out, timeline, option_top(arguments, PROCESSES_SHOWN));
        if (range)
            show_between(&arguments->out, timeline, range);
    }
}

static bool load_and_show(const struct arguments *arguments, struct timeline_options options,
                          const char *format, struct error *error)
{
    const char *const *path = arguments->operands.items;
    struct timeline timeline;
    struct feed feeds[] = {{0}, timeline_feed(&timeline, &arguments->filter, options)};
    struct profile *range = NULL;
    bool loaded = false;
    if (arguments->filter.from && arguments->filter.to && strcmp(format, "csv") != 0)
        loaded = (range = command_load(arguments, path, 1, feeds, COUNT_OF(feeds), error));
    else
        loaded = load_feeds((struct load){path, 1, output_progress}, &feeds[1], 1, error);
    if (loaded)
        show_timeline(arguments, &timeline, range, format);
    profile_free(range);
    timeline_free(&timeline);
    return loaded;
}

static int run_timeline(const struct arguments *arguments, struct error *error)
{
    const char *format = arguments->json                  ? "json"
                         : option_given(arguments, "csv") ? "csv"
                                                          : option_text(arguments, "format");
    format = format ? format : "text";
    struct timeline_options options = {0};
    bool shown = !strcmp(format, "text") || !strcmp(format, "csv") || !strcmp(format, "json") ||
                 error_set(error, "--format: '%s' is not text, csv or json", format);
    shown = shown && option_whole(arguments, "interval", UNIT_NS, &options.interval_ns, error);
    if (options.interval_ns)
        options.max_intervals = 1000000;
    return shown && load_and_show(arguments, options, format, error) ? STATUS_OK : STATUS_UNUSABLE;
}

const struct command timeline_command = {
    .name = "timeline",
    .operands = "[CAPTURE]",
    .summary = "What happened over time?",
    .description = "With both --from and --to, it also compares those two points and shows which\n"
                   "stacks grew between them. A dot in a sparkline is time that was not measured.",
    .takes = TAKES_JSON | TAKES_TOP | TAKES_FILTERS,
    .options =
        (const struct command_option[]){
            {"format", "FORMAT", .help = "text, csv or json", .choices = "text|csv|json"},
            {"csv", .help = "the same as --format csv"},
            {"interval", "TIME",
             .help = "the length of an interval (the capture's, up to 1,000 of them)"},
            {0},
        },
    .min_operands = 1,
    .max_operands = 1,
    .defaults_to_newest = true,
    .run = run_timeline,
};
