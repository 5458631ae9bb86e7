#include "render/diff.h"
#include "cli/command.h"

enum { SUBJECTS_SHOWN = 10 };

static bool parse_floor(const char *text, struct diff_options *options, struct error *error)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return error_set(error, "'%s' is not METRIC=AMOUNT, such as bytes=64KiB", text);
    char *name = xstrndup(text, (size_t)(equals - text));
    enum metric metric = METRIC_BYTES;
    bool known = metric_parse(name, &metric, error);
    free(name);
    options->floor_given[metric] = true;
    return known &&
           parse_value(metric_table[metric].unit, equals + 1, &options->floors[metric], error);
}

static bool parse_options(const struct arguments *arguments, struct diff_options *options,
                          struct error *error)
{
    *options = (struct diff_options){.one_metric = arguments->by_given,
                                     .metric = arguments->by,
                                     .threshold_given = option_given(arguments, "threshold"),
                                     .per_second = option_given(arguments, "per-second")};
    bool parsed =
        option_value(arguments, "threshold", UNIT_PERCENT, &options->threshold_pct, error);
    text_list floors = option_list(arguments, "floor");
    vec_each (floor, &floors)
        parsed = parsed && (parse_floor(*floor, options, error) || error_wrap(error, "--floor"));
    vec_free(&floors);
    return parsed;
}

static bool choose_captures(const struct arguments *arguments, text_list paths[SIDES],
                            struct error *error)
{
    const text_list *operands = &arguments->operands;
    for (int side = 0; side < SIDES; side++)
        paths[side] = option_list(arguments, side_name(side));
    if (operands->count == SIDES && !paths[SIDE_BASE].count && !paths[SIDE_NEW].count) {
        for (int side = 0; side < SIDES; side++)
            vec_push(&paths[side], operands->items[side]);
        return true;
    }
    if (!operands->count && paths[SIDE_BASE].count && paths[SIDE_NEW].count)
        return true;
    return error_set(error, "give two captures, BASE NEW, or several a side as "
                            "--base CAPTURE... --new CAPTURE...");
}

static bool add_runs(const struct arguments *arguments, struct diff *diff,
                     const text_list paths[SIDES], struct error *error)
{
    for (int side = 0; side < SIDES; side++) {
        vec_each (path, &paths[side]) {
            struct profile *profile = command_load(arguments, path, 1, &(struct feed){0}, 1, error);
            if (!profile)
                return false;
            diff_add_run(diff, side, profile);
            profile_free(profile);
        }
    }
    return true;
}

static int report_diff(const struct arguments *arguments, struct diff *diff, struct error *error)
{
    diff_finish(diff);
    size_t top = option_top(arguments, SUBJECTS_SHOWN);
    if (arguments->json)
        json_print(diff_json(diff, top), stdout);
    else
        render_diff(&arguments->out, diff, top);
    if (!option_given(arguments, "fail"))
        return STATUS_OK;
    if (diff->blind_spot) {
        error_set(error, "--fail cannot vouch for this comparison: %s", diff->blind_spot);
        return STATUS_UNUSABLE;
    }
    return diff->verdict == VERDICT_REGRESSED ? STATUS_GATE_FAILED : STATUS_OK;
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct diff_options options;
    text_list paths[SIDES] = {0};
    int status = STATUS_UNUSABLE;
    if (parse_options(arguments, &options, error) && choose_captures(arguments, paths, error)) {
        struct diff *diff = diff_new(&options, paths[SIDE_BASE].count, paths[SIDE_NEW].count);
        if (add_runs(arguments, diff, paths, error))
            status = report_diff(arguments, diff, error);
        diff_free(diff);
    }
    for (int side = 0; side < SIDES; side++)
        vec_free(&paths[side]);
    return status;
}

const struct command diff_command = {
    .name = "diff",
    .operands = "BASE NEW | --base CAPTURE... --new CAPTURE...",
    .summary = "What changed between two builds or runs?",
    .description = "Functions and locks are matched by name, so a rebuild changes nothing. Counts "
                   "are compared\n"
                   "from one capture a side. Timings need several, and five is a good number: a "
                   "change is then\n"
                   "proven by Welch's t-test, corrected for the number of figures compared.\n"
                   "--by compares one metric alone.",
    .takes = TAKES_JSON | TAKES_FORMAT | TAKES_BY | TAKES_TOP | TAKES_FILTERS,
    .options =
        (const struct command_option[]){
            {"base", "CAPTURE...", "the runs before the change", .greedy = true},
            {"new", "CAPTURE...", "the runs after it", .greedy = true},
            {"threshold", "PERCENT",
             .help = "the least change that counts (1%; 10% for timings and rates)"},
            {"floor", "METRIC=AMOUNT", .help = "the least amount that counts, such as bytes=64KiB"},
            {"per-second", .help = "compare rates, for runs of different length"},
            {"fail", .help = "exit with status 1 on a regression"},
            {0},
        },
    .max_operands = SIDES,
    .run = run,
};
