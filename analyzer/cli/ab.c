#include "cli/command.h"
#include "render/diff.h"
#include "run/trial.h"

#include <math.h>

enum { DEFAULT_RUNS = 10, MOST_RUNS = 100000 };

enum measure { MEASURE_METRIC, MEASURE_WALL, MEASURE_CPU };

struct experiment {
    const char *commands[SIDES];
    const struct filter *filter;
    enum measure measure;
    enum metric metric;
    const char *key;
    enum unit unit;
    uint64_t runs;
    double threshold_pct;
    VEC(double) values[SIDES];
    double doubts[SIDES]; /* the mean of metric_doubt */
};

static bool choose_measure(struct experiment *experiment, const char *name, struct error *error)
{
    static const char *const wall_names[] = {"wall",      "wall_ns",      "wall_time",
                                             "wall-time", "wall_time_ns", "time"};
    for (size_t i = 0; i < COUNT_OF(wall_names); i++)
        if (strcasecmp(name, wall_names[i]) == 0)
            experiment->measure = MEASURE_WALL;
    char *selection = filter_describe(experiment->filter);
    if (!*selection && (strcasecmp(name, "cpu") == 0 || strcasecmp(name, "cpu_ns") == 0))
        experiment->measure = MEASURE_CPU;
    free(selection);
    if (experiment->measure != MEASURE_METRIC) {
        experiment->key = experiment->measure == MEASURE_WALL ? "wall_ns" : "cpu_ns";
        experiment->unit = UNIT_NS;
        return true;
    }
    if (!metric_parse(name, &experiment->metric, error))
        return error_wrap(error, "--by takes wall, cpu or a metric");
    experiment->key = metric_table[experiment->metric].key;
    experiment->unit = metric_table[experiment->metric].unit;
    if (metric_table[experiment->metric].unmeasured & IF_UNSEARCHED)
        setenv("HEAPLOCK_LEAK_CHECK", "1", true);
    if (metric_table[experiment->metric].domain == DOMAIN_SAMPLES)
        setenv("HEAPLOCK_CPU", "1", true);
    return true;
}

static bool plan(struct experiment *experiment, const struct arguments *arguments,
                 struct error *error)
{
    *experiment = (struct experiment){
        .commands = {option_text(arguments, "base"), option_text(arguments, "new")},
        .filter = &arguments->filter,
        .runs = DEFAULT_RUNS,
        .threshold_pct = 1};
    const char *by = option_text(arguments, "by");
    if (!experiment->commands[SIDE_BASE] || !experiment->commands[SIDE_NEW])
        return error_set(error, "ab needs both --base 'COMMAND' and --new 'COMMAND'");
    return choose_measure(experiment, by ? by : "bytes", error) &&
           option_value(arguments, "threshold", UNIT_PERCENT, &experiment->threshold_pct, error) &&
           option_whole(arguments, "runs", UNIT_COUNT, &experiment->runs, error) &&
           ((experiment->runs >= 2 && experiment->runs <= MOST_RUNS) ||
            error_set(error,
                      "--runs: it takes at least 2 runs a side to tell a change from noise"));
}

static bool measure_once(struct experiment *experiment, enum side side, double *value,
                         struct error *error)
{
    const char *command = experiment->commands[side];
    double wall_ns = 0, cpu_ns = 0;
    if (experiment->measure != MEASURE_METRIC) {
        bool ran = trial_time(command, &wall_ns, &cpu_ns, error);
        *value = experiment->measure == MEASURE_WALL ? wall_ns : cpu_ns;
        return ran;
    }
    struct profile *profile = trial_profile(command, experiment->filter, error);
    if (!profile)
        return false;
    *value = metric_value(profile, &profile->totals, experiment->metric);
    experiment->doubts[side] +=
        metric_doubt(profile, experiment->metric, false) / (double)experiment->runs;
    bool usable = profile->complete && !isnan(*value);
    if (!usable)
        error_set(error, "`%s` gave no exact %s: %s", command, experiment->key,
                  profile->limitations.count ? profile->limitations.items->text
                                             : "this selection does not measure it");
    if (!experiment->values[side].count)
        vec_each (unmatched, &profile->unmatched)
            command_warn("%s: %s", side_name(side), unmatched->text);
    profile_free(profile);
    return usable;
}

/* In the order base, new, new, base, so that neither a drift nor going second favours a side. */
static bool run_trials(struct experiment *experiment, struct error *error)
{
    double value = 0;
    for (int side = 0; side < SIDES && experiment->measure != MEASURE_METRIC; side++)
        if (!measure_once(experiment, side, &value, error)) /* to warm the caches */
            return false;
    for (uint64_t turn = 0; turn < experiment->runs * SIDES; turn++) {
        enum side side = (turn + 1) / 2 % SIDES;
        output_progress((double)turn / (double)(experiment->runs * SIDES));
        if (!measure_once(experiment, side, &value, error))
            return false;
        vec_push(&experiment->values[side], value);
    }
    return true;
}

static json_t *values_json(const struct experiment *experiment, enum side side)
{
    json_t *list = json_array();
    vec_each (value, &experiment->values[side])
        json_array_append_new(list, json_figure(*value));
    return list;
}

static int conclude(const struct experiment *experiment, const struct arguments *arguments)
{
    const struct observations sides[SIDES] = {
        {experiment->values[SIDE_BASE].items, experiment->runs, 0},
        {experiment->values[SIDE_NEW].items, experiment->runs, 0}};
    bool timing = experiment->measure != MEASURE_METRIC || metric_table[experiment->metric].timing;
    struct change change =
        change_measure(sides, experiment->unit == UNIT_PERCENT ? 0.01 : 1, timing);
    struct interval interval = change_interval(&change, FALSE_ALARM_RATE);
    double more_doubt = experiment->doubts[SIDE_NEW] - experiment->doubts[SIDE_BASE];
    bool is_doubtful = change_may_be_doubt(change.new - change.base, more_doubt);
    if (is_doubtful)
        interval = (struct interval){interval.low + fmin(more_doubt, 0) * 2,
                                     interval.high + fmax(more_doubt, 0) * 2};
    double needed = fabs(change.base) * experiment->threshold_pct / 100;
    bool go = interval.high < 0 && interval.high <= -needed,
         no_go = !go && (interval.low > -needed || interval.low >= 0);
    enum verdict verdict = go                                           ? VERDICT_IMPROVED
                           : interval.low > 0 && interval.low >= needed ? VERDICT_REGRESSED
                           : no_go && interval.high <= needed           ? VERDICT_UNCHANGED
                                                                        : VERDICT_INCONCLUSIVE;
    const char *decision = go ? "GO" : no_go ? "NO-GO" : "inconclusive";
    if (arguments->json) {
        json_print(json_add_change(json_pack("{si ss ss ss so so so so}", "schema", JSON_SCHEMA,
                                             "decision", decision, "verdict", verdict_name(verdict),
                                             "metric", experiment->key, "threshold_pct",
                                             json_figure(experiment->threshold_pct), "interval",
                                             json_interval(interval, change.base), "base_values",
                                             values_json(experiment, SIDE_BASE), "new_values",
                                             values_json(experiment, SIDE_NEW)),
                                   change.base, change.new),
                   stdout);
    } else {
        const struct output *out = &arguments->out;
        output_line(out,
                    go      ? STYLE_GOOD
                    : no_go ? STYLE_BAD
                            : STYLE_WARNING,
                    "%s: %s %s %g%%%s", decision, experiment->key,
                    go      ? "falls by at least"
                    : no_go ? "does not fall by"
                            : "may or may not fall by",
                    experiment->threshold_pct,
                    go || no_go   ? ""
                    : is_doubtful ? "; too much time has no stack, so leave out the filter"
                                  : "; try more --runs");
        struct table table = {0};
        table_change_columns(&table);
        table_column(&table, COLUMN_TEXT, "95% interval");
        table_column(&table, COLUMN_NUMBER, "runs a side");
        table_change(&table, experiment->unit, change.base, change.new, "");
        table_cell(&table, "%s",
                   change_is_uncertain(&change)
                       ? format_interval(interval, experiment->unit, change.base).text
                       : "exact");
        table_value(&table, UNIT_COUNT, (double)experiment->runs);
        table_print(&table, out);
    }
    return !go && option_given(arguments, "fail") ? STATUS_GATE_FAILED : STATUS_OK;
}

static int run_ab(const struct arguments *arguments, struct error *error)
{
    struct experiment experiment;
    bool ran = plan(&experiment, arguments, error) && run_trials(&experiment, error);
    output_progress(1);
    int status = ran ? conclude(&experiment, arguments) : STATUS_UNUSABLE;
    for (int side = 0; side < SIDES; side++)
        vec_free(&experiment.values[side]);
    return status;
}

const struct command ab_command = {
    .name = "ab",
    .operands = "--base 'COMMAND' --new 'COMMAND'",
    .summary = "Is this change worth keeping?",
    .description = "Runs both commands in turn. GO means that the metric falls by at least the\n"
                   "threshold, and NO-GO that it does not, each by Welch's 95% interval.\n"
                   "--by wall and --by cpu time the commands without the profiler. With a filter,\n"
                   "--by cpu compares the samples of record --cpu.",
    .takes = TAKES_JSON | TAKES_FORMAT | TAKES_FILTERS,
    .options =
        (const struct command_option[]){
            {"base", "COMMAND", .help = "the program as it is"},
            {"new", "COMMAND", .help = "the program with the change"},
            {"by", "METRIC", .help = "wall, cpu or any metric (bytes)"},
            {"runs", "N", .help = "how often to run each (10)"},
            {"threshold", "PERCENT", .help = "the least gain worth keeping (1%)"},
            {"fail", .help = "exit with status 1 unless it is GO"},
            {0},
        },
    .run = run_ab,
};
