#include "cli/summary.h"

#include "base/output_file.h"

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

bool diff_options_parse(const struct arguments *arguments, struct diff_options *options,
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

struct diff *diff_of_captures(const struct arguments *arguments, const struct diff_options *options,
                              const text_list paths[SIDES], struct error *error)
{
    struct diff *diff = diff_new(options, paths[SIDE_BASE].count, paths[SIDE_NEW].count);
    for (int side = 0; side < SIDES; side++) {
        vec_each (path, &paths[side]) {
            struct profile *profile = command_load(arguments, path, 1, &(struct feed){0}, 1, error);
            if (!profile) {
                diff_free(diff);
                return NULL;
            }
            diff_add_run(diff, side, profile);
            profile_free(profile);
        }
    }
    diff_finish(diff);
    return diff;
}

bool summary_write_junit_file(const char *path, const struct summary *summary, struct error *error)
{
    struct output_file file;
    if (!output_open(&file, path, OUTPUT_REPLACE, error))
        return false;
    summary_write_junit(file.stream, summary);
    return output_commit(&file, error);
}

int summary_exit_status(const struct summary *summary, struct error *error)
{
    enum summary_outcome outcome = summary_outcome(summary);
    if (outcome == SUMMARY_UNJUDGED)
        error_set(error, "%s", rules_problem(summary->rules) ?: summary->diff->blind_spot);
    return outcome == SUMMARY_UNJUDGED ? STATUS_UNUSABLE
           : outcome == SUMMARY_FAILED ? STATUS_GATE_FAILED
                                       : STATUS_OK;
}
