#include "base/output_file.h"
#include "cli/command.h"
#include "dashboard/page.h"
#include "export/folded.h"
#include "export/perfetto.h"
#include "export/pprof.h"
#include "export/speedscope.h"

#include <unistd.h>

enum { PERFETTO_INTERVALS = 10000 };

/* Most formats have no place for limitations, so they go to standard error. Null if --by names a
 * metric that the capture did not measure. */
static struct profile *load(const struct arguments *arguments, struct feed *feeds,
                            size_t feed_count, struct error *error)
{
    struct profile *profile = command_load(arguments, arguments->operands.items,
                                           arguments->operands.count, feeds, feed_count, error);
    if (!profile)
        return NULL;
    vec_each (limitation, &profile->limitations)
        if (strcmp(limitation->id, "unmatched") != 0)
            command_warn("%s", limitation->text);
    if (!arguments->by_given || !profile->unmeasured[arguments->by])
        return profile;
    error_set(error, "%s was not measured in this selection; choose another with --by",
              metric_table[arguments->by].key);
    profile_free(profile);
    return NULL;
}

static void warn_of_widths(enum metric metric)
{
    const struct metric_info *info = &metric_table[metric];
    if (info->kind == METRIC_STATISTIC)
        command_warn("%s is given for each stack, but does not add up as a flame graph's widths "
                     "do; --by %s does",
                     info->key, metric_table[info->base].key);
}

static bool write_pprof(const struct arguments *arguments, FILE *file, struct error *error)
{
    const struct metric_info *by = &metric_table[arguments->by];
    if (by->base != arguments->by)
        return error_set(error, "pprof adds up whole values, which %s is not; use --by %s", by->key,
                         metric_table[by->base].key);
    struct process_stacks stacks = {0}, base_stacks = {0};
    struct feed feed = {.sink = process_stacks_sink(&stacks)},
                base_feed = {.sink = process_stacks_sink(&base_stacks)};
    struct profile *base = NULL, *profile = load(arguments, &feed, 1, error);
    bool loaded = profile && command_load_baseline(arguments, base_feed, &base, error);
    if (loaded) {
        struct pprof *pprof = pprof_open(file, profile, arguments->by);
        pprof_add(pprof, profile, &stacks, false);
        if (base)
            pprof_add(pprof, base, &base_stacks, true);
        pprof_close(pprof);
    }
    profile_free(profile);
    profile_free(base);
    process_stacks_free(&stacks);
    process_stacks_free(&base_stacks);
    return loaded;
}

static bool write_folded(const struct arguments *arguments, FILE *file, struct error *error)
{
    struct profile *base = NULL, *profile = load(arguments, &(struct feed){0}, 1, error);
    bool loaded = profile && command_load_baseline(arguments, (struct feed){0}, &base, error);
    if (loaded)
        warn_of_widths(arguments->by);
    if (base)
        folded_write_difference(file, base, profile, arguments->by);
    else if (loaded && !folded_write(file, profile, arguments->by))
        command_warn("no stack has any %s, so the output is empty",
                     metric_table[arguments->by].key);
    profile_free(profile);
    profile_free(base);
    return loaded;
}

static bool write_speedscope(const struct arguments *arguments, FILE *file, struct error *error)
{
    static const enum metric usual[] = {
        METRIC_BYTES,   METRIC_ALLOCS,         METRIC_PEAK_BYTES, METRIC_LEAKED_BYTES,
        METRIC_WAIT_NS, METRIC_CAUSED_WAIT_NS, METRIC_CPU_NS,     METRIC_BLOCKED_NS};
    struct profile *profile = load(arguments, &(struct feed){0}, 1, error);
    if (!profile)
        return false;
    warn_of_widths(arguments->by);
    if (arguments->by_given)
        speedscope_write(file, profile, &arguments->by, 1);
    else
        speedscope_write(file, profile, usual, COUNT_OF(usual));
    profile_free(profile);
    return true;
}

static bool write_perfetto(const struct arguments *arguments, FILE *file, struct error *error)
{
    struct perfetto_slices slices;
    if (!perfetto_slices_open(&slices, error))
        return false;
    struct timeline timeline;
    struct timeline_options options = {.max_intervals = PERFETTO_INTERVALS};
    struct feed feeds[] = {{.sink = perfetto_slices_sink(&slices)},
                           timeline_feed(&timeline, &arguments->filter, options)};
    struct profile *profile = load(arguments, feeds, COUNT_OF(feeds), error);
    bool written = profile && perfetto_write(file, profile, &slices, &timeline, error);
    timeline_free(&timeline);
    profile_free(profile);
    perfetto_slices_close(&slices);
    return written;
}

static bool write_html(const struct arguments *arguments, FILE *file, struct error *error)
{
    struct page_request request = {arguments->operands.items[0], option_text(arguments, "baseline"),
                                   &arguments->filter, output_progress,
                                   .has_source = option_given(arguments, "source")};
    return page_export(file, &request, error);
}

static const struct format {
    const char *name;
    const char *suffixes[2]; /* of an output file that implies the format */
    bool (*write)(const struct arguments *arguments, FILE *file, struct error *error);
    bool binary, one_capture, compares;
} formats[] = {
    {"pprof", {".pb.gz", ".pprof"}, write_pprof, .binary = true, .compares = true},
    {"folded", {".folded", ".collapsed"}, write_folded, .compares = true},
    {"speedscope", {".speedscope.json"}, write_speedscope, .binary = false},
    {"perfetto", {".perfetto.json", ".trace.json"}, write_perfetto, .one_capture = true},
    {"html", {".html"}, write_html, .one_capture = true, .compares = true},
};

static bool is_implied(const struct format *format, const char *path)
{
    for (size_t i = 0; i < COUNT_OF(format->suffixes); i++)
        if (format->suffixes[i] && text_ends_with(path, format->suffixes[i]))
            return true;
    return false;
}

static const struct format *choose_format(const char *name, const char *path, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (name ? strcmp(name, formats[i].name) == 0 : is_implied(&formats[i], path))
            return &formats[i];
    char *names = NULL;
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        text_append(&names, "%s%s", i ? "|" : "", formats[i].name);
    if (name)
        error_set(error, "'%s' is not a format; use --format %s", name, names);
    else
        error_set(error, "choose a format with --format %s", names);
    free(names);
    return NULL;
}

static bool export(const struct arguments *arguments, struct error *error)
{
    const char *path = option_text(arguments, "output") ?: "-";
    const struct format *format = choose_format(option_text(arguments, "format"), path, error);
    if (!format)
        return false;
    if (format->one_capture && arguments->operands.count > 1)
        return error_set(error, "%s shows one run over time; name one capture", format->name);
    if (!format->compares && option_given(arguments, "baseline"))
        return error_set(error, "%s cannot show a difference; use pprof, folded or html",
                         format->name);
    if (format->write != write_html && option_given(arguments, "source"))
        return error_set(error, "%s cannot hold source lines; use html", format->name);
    if (format->binary && strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        return error_set(error, "%s is binary; name a file with -o", format->name);

    struct output_file file;
    if (!output_open(&file, path, option_given(arguments, "force") ? OUTPUT_REPLACE : 0, error))
        return false;
    if (format->write(arguments, file.stream, error))
        return output_commit(&file, error);
    output_discard(&file);
    return false;
}

static int run_export(const struct arguments *arguments, struct error *error)
{
    return export(arguments, error) ? STATUS_OK : STATUS_UNUSABLE;
}

static const struct command_option options[] = {
    {.name = "format",
     .value = "FORMAT",
     .help = "one of those above; the output's suffix can imply it",
     .choices = "pprof|folded|speedscope|perfetto|html"},
    {.name = "output",
     .value = "FILE",
     .letter = 'o',
     .help = "write here, not to standard output"},
    {.name = "baseline", .value = "CAPTURE", .help = "export the change from this capture"},
    {.name = "source", .help = "html: include the text of source lines"},
    {.name = "force", .help = "replace FILE if it exists"},
    {0},
};

const struct command export_command = {
    .name = "export",
    .operands = "[CAPTURE...]",
    .summary = "Write a profile for another tool, or a dashboard to share",
    .description =
        "Formats:\n"
        "  pprof       for go tool pprof, Pyroscope and Parca (.pb.gz)\n"
        "  folded      for flamegraph.pl and its kin; one metric (.folded)\n"
        "  speedscope  for speedscope (.speedscope.json)\n"
        "  perfetto    counters, phases, segments and long waits over time (.trace.json)\n"
        "  html        the dashboard, in one file that opens offline (.html)",
    .takes = TAKES_BY | TAKES_FILTERS,
    .options = options,
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .defaults_to_newest = true,
    .run = run_export,
};
