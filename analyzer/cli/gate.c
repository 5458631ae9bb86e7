#include "base/output_file.h"
#include "cli/summary.h"
#include "dashboard/page.h"
#include "run/trial.h"
#include "trace/folder.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_RUNS = 5, MOST_RUNS = 1000 };
enum report { REPORT_SUMMARY, REPORT_JUNIT, REPORT_DASHBOARD, REPORTS };

struct gate {
    const struct arguments *arguments;
    const char *folder;
    char *reports[REPORTS];
    uint64_t runs;
    struct diff_options options;
    struct budget budget;
    text_list captures[SIDES];
    VEC(char *) made; /* the paths of those that are recorded here */
    rule_results results;
    struct diff *diff;
};

/* What an earlier run left must not pass for this one's. */
static bool prepare_folder(struct gate *gate, struct error *error)
{
    static const char *const names[REPORTS] = {"summary.md", "junit.xml", "dashboard.html"};
    if (mkdir(gate->folder, 0777) != 0 && errno != EEXIST)
        return error_set(error, "cannot create %s: %s; give -o another place", gate->folder,
                         strerror(errno));
    for (enum report report = 0; report < REPORTS; report++) {
        gate->reports[report] = xasprintf("%s/%s", gate->folder, names[report]);
        unlink(gate->reports[report]);
    }
    return true;
}

static bool is_baseline(const struct gate *gate, const char *path)
{
    struct stat own, other;
    vec_each (baseline, &gate->captures[SIDE_BASE])
        if (stat(path, &own) == 0 && stat(*baseline, &other) == 0 && own.st_dev == other.st_dev &&
            own.st_ino == other.st_ino)
            return true;
    return false;
}

static char *run_path(const struct gate *gate, enum side side, size_t number)
{
    return xasprintf("%s/%s-%zu.hl", gate->folder, side_name(side), number);
}

/* All of them, since an earlier gate may have made more runs than this one will. */
static bool remove_earlier_runs(const struct gate *gate, enum side side, struct error *error)
{
    bool is_clear = true;
    for (int is_removing = 0; is_removing < 2; is_removing++) {
        for (size_t number = 1; is_clear && number <= MOST_RUNS; number++) {
            char *path = run_path(gate, side, number);
            if (is_baseline(gate, path))
                is_clear = error_set(
                    error,
                    "the baseline %s would be recorded over; move it, or give -o another folder",
                    path);
            else if (is_removing && access(path, F_OK) == 0)
                is_clear = capture_remove(path, error);
            free(path);
        }
    }
    return is_clear;
}

static bool plan(struct gate *gate, struct error *error)
{
    const struct arguments *arguments = gate->arguments;
    const char *budget = option_text(arguments, "budget");
    gate->captures[SIDE_BASE] = option_list(arguments, "baseline");
    if (!option_given(arguments, "new") ||
        option_given(arguments, "base") == option_given(arguments, "baseline"))
        return error_set(
            error,
            "gate needs --new 'COMMAND', and either --base 'COMMAND' or --baseline CAPTURE...");
    if (option_given(arguments, "leak-check"))
        setenv("HEAPLOCK_LEAK_CHECK", "1", true);
    if (option_given(arguments, "cpu"))
        setenv("HEAPLOCK_CPU", "1", true);
    return prepare_folder(gate, error) &&
           option_whole(arguments, "runs", UNIT_COUNT, &gate->runs, error) &&
           ((gate->runs && gate->runs <= MOST_RUNS) ||
            error_set(error, "--runs is from 1 to %d", MOST_RUNS)) &&
           diff_options_parse(arguments, &gate->options, error) &&
           (!budget || budget_read(&gate->budget, budget, error)) &&
           remove_earlier_runs(gate, SIDE_NEW, error) &&
           (!option_given(arguments, "base") || remove_earlier_runs(gate, SIDE_BASE, error));
}

/* In the order base, new, new, base, so that a machine that slows down favours neither. */
static bool record_runs(struct gate *gate, struct error *error)
{
    for (uint64_t turn = 0; turn < gate->runs * SIDES; turn++) {
        enum side side = (turn + 1) / 2 % SIDES;
        const char *command = option_text(gate->arguments, side_name(side));
        if (!command)
            continue;
        char *path = run_path(gate, side, gate->captures[side].count + 1);
        vec_push(&gate->made, path);
        vec_push(&gate->captures[side], path);
        if (!trial_record(command, path, error))
            return false;
    }
    return true;
}

static bool judge(struct gate *gate, struct error *error)
{
    text_list first = {0};
    gate->options.needs_matches = true;
    vec_push(&first, gate->captures[SIDE_NEW].items[0]);
    struct check_request request = {&gate->budget, &first, gate->captures[SIDE_BASE].items[0],
                                    &gate->arguments->filter};
    bool is_judged =
        (!gate->budget.rules.count || budget_check(&gate->results, &request, error)) &&
        (gate->diff = diff_of_captures(gate->arguments, &gate->options, gate->captures, error));
    vec_free(&first);
    return is_judged;
}

/* With a null summary, it tells of the failure. */
static bool write_markdown(const char *path, const struct summary *summary, const char *failure,
                           struct error *error)
{
    struct output_file file;
    if (!output_open(&file, path, OUTPUT_REPLACE, error))
        return false;
    struct output out = {.file = file.stream, .markdown = true};
    if (summary) {
        render_summary(&out, summary);
    } else {
        output_text(&out, STYLE_BAD, "NOT JUDGED: %s", failure);
        output_newline(&out);
    }
    return output_commit(&file, error);
}

static void write_failure(const struct gate *gate, const char *failure)
{
    struct error ignored;
    struct output_file file;
    write_markdown(gate->reports[REPORT_SUMMARY], NULL, failure, &ignored);
    if (output_open(&file, gate->reports[REPORT_JUNIT], OUTPUT_REPLACE, &ignored)) {
        failure_write_junit(file.stream, failure);
        output_commit(&file, &ignored);
    }
}

/* The verdict does not depend on it. */
static void write_dashboard(const struct gate *gate)
{
    struct error error;
    struct output_file file;
    struct page_request request = {gate->captures[SIDE_NEW].items[0],
                                   gate->captures[SIDE_BASE].items[0],
                                   .filter = &gate->arguments->filter};
    bool is_open = page_check_built(&error) &&
                   output_open(&file, gate->reports[REPORT_DASHBOARD], OUTPUT_REPLACE, &error);
    bool is_written = is_open && page_export(file.stream, &request, &error);
    if (is_open && !is_written)
        output_discard(&file);
    if (!is_written || !output_commit(&file, &error))
        command_warn("there is no dashboard: %s", error.text);
}

static int conclude(const struct gate *gate, struct error *error)
{
    const struct arguments *arguments = gate->arguments;
    struct summary summary = {&gate->results, gate->diff, true,
                              arguments->top_given ? arguments->top : 0};
    if (arguments->json)
        json_print(summary_json(&summary, arguments->top), stdout);
    else
        render_summary(&arguments->out, &summary);
    write_dashboard(gate);
    return write_markdown(gate->reports[REPORT_SUMMARY], &summary, NULL, error) &&
                   summary_write_junit_file(gate->reports[REPORT_JUNIT], &summary, error)
               ? summary_exit_status(&summary, error)
               : STATUS_UNUSABLE;
}

static void gate_free(struct gate *gate)
{
    diff_free(gate->diff);
    rule_results_free(&gate->results);
    budget_free(&gate->budget);
    vec_each (path, &gate->made)
        free(*path);
    vec_free(&gate->made);
    for (int side = 0; side < SIDES; side++)
        vec_free(&gate->captures[side]);
    for (enum report report = 0; report < REPORTS; report++)
        free(gate->reports[report]);
}

static int run_gate(const struct arguments *arguments, struct error *error)
{
    struct gate gate = {arguments, option_text(arguments, "output") ?: "profile",
                        .runs = DEFAULT_RUNS};
    int status = STATUS_UNUSABLE;
    if (plan(&gate, error) && record_runs(&gate, error) && judge(&gate, error))
        status = conclude(&gate, error);
    else if (gate.reports[REPORT_SUMMARY])
        write_failure(&gate, error->text);
    gate_free(&gate);
    return status;
}

const struct command gate_command = {
    .name = "gate",
    .operands = "--base 'COMMAND' --new 'COMMAND'",
    .summary = "Is this change within its budgets, and no worse? For CI",
    .description =
        "Records both commands in turn, compares them as `diff` does, and checks the new one's\n"
        "budget. The folder gets summary.md, junit.xml, dashboard.html and the captures.\n"
        "Exits 1 on a breach or a regression, and 2 if something cannot be judged.",
    .takes = TAKES_JSON | TAKES_FORMAT | TAKES_BY | TAKES_TOP | TAKES_FILTERS,
    .options =
        (const struct command_option[]){
            {"base", "COMMAND", .help = "the program as it was"},
            {"baseline", "CAPTURE...", "or its runs, kept from before", .greedy = true},
            {"new", "COMMAND", .help = "the program with the change"},
            {"budget", "FILE", .help = "the budget to check too"},
            {"output", "FOLDER", "where to write, replacing what it wrote before (profile)",
             .letter = 'o'},
            {"runs", "N", .help = "how often to run each (5)"},
            {"threshold", "PERCENT", .help = "the least change that counts, as for diff"},
            {"floor", "METRIC=AMOUNT", .help = "the least amount that counts, as for diff"},
            {"leak-check", .help = "record with --leak-check"},
            {"cpu", .help = "record with --cpu"},
            {0},
        },
    .run = run_gate,
};
