#include "cli/summary.h"

enum { SUBJECTS_SHOWN = 10 };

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

static int report_diff(const struct arguments *arguments, const struct diff *diff,
                       struct error *error)
{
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
    if (diff_options_parse(arguments, &options, error) &&
        choose_captures(arguments, paths, error)) {
        struct diff *diff = diff_of_captures(arguments, &options, paths, error);
        if (diff)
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
