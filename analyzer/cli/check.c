#include "base/output_file.h"
#include "cli/summary.h"

static bool write_first_budget(const struct arguments *arguments, struct error *error)
{
    struct profile *profile = command_load_operands(arguments, error);
    const char *path = option_text(arguments, "budget");
    struct output_file file;
    bool written =
        profile && (!profile->unresolved || error_set(error, "%s", profile->unresolved)) &&
        (!profile->widened || error_set(error, "%s", profile->widened)) &&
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

static bool show_summary(const struct arguments *arguments, const struct summary *summary,
                         struct error *error)
{
    const char *format = arguments->json ? "json" : option_text(arguments, "format") ?: "text";
    const char *junit_path = option_text(arguments, "junit");
    struct output out =
        output_to_stream(stdout, !strcmp(format, "markdown") || !strcmp(format, "md"));
    if (out.markdown || strcmp(format, "text") == 0)
        render_summary(&out, summary);
    else if (strcmp(format, "json") == 0)
        json_print(summary_json(summary, arguments->top), stdout);
    else if (strcmp(format, "junit") == 0)
        summary_write_junit(stdout, summary);
    else
        return error_set(error, "--format: '%s' is not text, markdown, json or junit", format);
    return !junit_path || summary_write_junit_file(junit_path, summary, error);
}

/* Several captures are one run here, as they are for the budget. */
static bool compare(const struct arguments *arguments, struct diff **diff, struct error *error)
{
    struct profile *base = NULL, *new = NULL;
    bool loaded = command_load_baseline(arguments, (struct feed){0}, &base, error) &&
                  (!base || (new = command_load_operands(arguments, error)));
    if (new) {
        *diff = diff_new(&(struct diff_options){0}, 1, 1);
        diff_add_run(*diff, SIDE_BASE, base);
        diff_add_run(*diff, SIDE_NEW, new);
        diff_finish(*diff);
    }
    profile_free(base);
    profile_free(new);
    return loaded;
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
    struct check_request request = {&budget, &arguments->operands,
                                    option_text(arguments, "baseline"), &arguments->filter};
    struct diff *diff = NULL;
    bool loaded = budget_read(&budget, option_text(arguments, "budget"), error) &&
                  budget_check(&results, &request, error) && compare(arguments, &diff, error);
    struct summary summary = {&results, diff, .top = arguments->top_given ? arguments->top : 0};
    int status = loaded && show_summary(arguments, &summary, error)
                     ? summary_exit_status(&summary, error)
                     : STATUS_UNUSABLE;
    diff_free(diff);
    rule_results_free(&results);
    budget_free(&budget);
    return status;
}

const struct command check_command = {
    .name = "check",
    .operands = "--budget FILE [CAPTURE...]",
    .summary = "Is the run within its budgets?",
    .description =
        "A budget is an INI file with one rule to a section:\n\n"
        "  [the parser allocates nothing once warm]\n"
        "  function = parse_*\n"
        "  phase = steady\n"
        "  max_allocs = 0\n\n"
        "Selectors: function, lock, phase, segment, thread, process, exclude. Limits: max_\n"
        "and a metric, also with _per_op or _per_second; and forbid = PATTERN.\n"
        "Exits 1 on a breach or an incomplete capture, and 2 if a rule cannot be judged.",
    .takes = TAKES_JSON | TAKES_TOP | TAKES_FILTERS,
    .options =
        (const struct command_option[]){
            {"budget", "FILE", .help = "the budget to check, or with --init to write"},
            {"baseline", "CAPTURE", .help = "explain a breach by what grew since this capture"},
            {"format", "FORMAT", .help = "text, markdown, json or junit",
             .choices = "text|markdown|json|junit"},
            {"junit", "FILE", .help = "also write JUnit XML here, replacing the file"},
            {"init", .help = "write a first budget from the capture"},
            {"force", .help = "let --init replace FILE"},
            {0},
        },
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .defaults_to_newest = true,
    .run = run_check,
};
