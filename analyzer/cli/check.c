#include "render/check.h"
#include "base/output_file.h"
#include "cli/command.h"

enum { STACKS_SHOWN = 3 };

static bool write_first_budget(const struct arguments *arguments, struct error *error)
{
    struct profile *profile = command_load_operands(arguments, error);
    const char *path = option_text(arguments, "budget");
    struct output_file file;
    bool written =
        profile && (!profile->unresolved || error_set(error, "%s", profile->unresolved)) &&
        ((profile->complete && !profile->sample_bytes) ||
         error_set(error, "%s is %s, so no budget could pass it; record it again",
                   arguments->operands.items[0], profile->complete ? "sampled" : "incomplete")) &&
        output_open(&file, path ? path : "-", option_given(arguments, "force") ? OUTPUT_REPLACE : 0,
                    error);
    if (written) {
        budget_write_first(file.stream, profile);
        written = output_commit(&file, error);
    }
    profile_free(profile);
    return written;
}

/* A report for CI to pick up is replaced on every run. */
static bool write_junit_file(const char *path, const rule_results *results, size_t top,
                             struct error *error)
{
    struct output_file file;
    if (!output_open(&file, path, OUTPUT_REPLACE, error))
        return false;
    check_write_junit(file.stream, results, top);
    return output_commit(&file, error);
}

static bool show_results(const struct arguments *arguments, const rule_results *results,
                         struct error *error)
{
    const char *format = arguments->json ? "json" : option_text(arguments, "format");
    const char *junit_path = option_text(arguments, "junit");
    size_t top = arguments->top_given ? arguments->top : STACKS_SHOWN;
    if (!format || strcmp(format, "text") == 0)
        render_check(&arguments->out, results, top);
    else if (strcmp(format, "json") == 0)
        json_print(check_json(results, arguments->top), stdout);
    else if (strcmp(format, "junit") == 0)
        check_write_junit(stdout, results, top);
    else
        return error_set(error, "--format: '%s' is not text, json or junit", format);
    return !junit_path || write_junit_file(junit_path, results, top, error);
}

static int run_check(const struct arguments *arguments, struct error *error)
{
    if (option_given(arguments, "init"))
        return write_first_budget(arguments, error) ? STATUS_OK : STATUS_UNUSABLE;
    if (!option_given(arguments, "budget")) {
        error_set(error, "check needs --budget FILE; --init writes a first one");
        return STATUS_UNUSABLE;
    }
    struct budget budget;
    rule_results results = {0};
    struct check_request request = {&budget, &arguments->operands, &arguments->filter};
    bool judged = budget_read(&budget, option_text(arguments, "budget"), error) &&
                  budget_check(&results, &request, error);
    int status = !judged || !show_results(arguments, &results, error) ? STATUS_UNUSABLE
                 : rules_all_passed(&results)                         ? STATUS_OK
                                                                      : STATUS_GATE_FAILED;
    rule_results_free(&results);
    budget_free(&budget);
    return status;
}

const struct command check_command = {
    .name = "check",
    .operands = "--budget FILE CAPTURE...",
    .summary = "Is the run within its budgets?",
    .description =
        "A budget is an INI file with one rule to a section:\n\n"
        "  [the parser allocates nothing once warm]\n"
        "  function = parse_*\n"
        "  phase = steady\n"
        "  max_allocs = 0\n\n"
        "Selectors: function, lock, phase, segment, thread, process, exclude. Limits: max_\n"
        "and a metric, also with _per_op or _per_second; and forbid = PATTERN.\n"
        "Exits 1 on a breach or an incomplete capture.",
    .takes = TAKES_JSON | TAKES_TOP | TAKES_FILTERS,
    .options =
        (const struct command_option[]){
            {"budget", "FILE", .help = "the budget to check, or with --init to write"},
            {"format", "FORMAT", .help = "text, json or junit"},
            {"junit", "FILE", .help = "also write JUnit XML here, replacing the file"},
            {"init", .help = "write a first budget from the capture"},
            {"force", .help = "let --init replace FILE"},
            {0},
        },
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .run = run_check,
};
