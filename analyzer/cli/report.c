#include "render/report.h"
#include "cli/command.h"

static int run_report(const struct arguments *arguments, struct error *error)
{
    struct profile *baseline = NULL, *profile = command_load_operands(arguments, error);
    bool loaded = profile && command_load_baseline(arguments, (struct feed){0}, &baseline, error);
    struct report_options options = {.by = arguments->by,
                                     .by_given = arguments->by_given,
                                     .top = arguments->top_given ? arguments->top : 0,
                                     .inclusive = option_given(arguments, "inclusive"),
                                     .stacks = option_given(arguments, "stacks"),
                                     .threads = option_given(arguments, "threads"),
                                     .processes = option_given(arguments, "processes"),
                                     .size_classes = option_given(arguments, "size-classes"),
                                     .baseline = baseline};
    if (loaded && arguments->json)
        json_print(report_json(profile, &options), stdout);
    else if (loaded)
        render_report(&arguments->out, profile, &options);
    profile_free(baseline);
    profile_free(profile);
    return loaded ? STATUS_OK : STATUS_UNUSABLE;
}

const struct command report_command = {
    .name = "report",
    .operands = "[CAPTURE...]",
    .summary = "What matters in this run?",
    .description = "Totals, then the top sites by bytes and by lock wait. A site is the innermost\n"
                   "function that is not a wrapper such as operator new or xmalloc. Several\n"
                   "captures are merged. Try --by peak, leaked (live at exit), lost or resident.",
    .takes = TAKES_JSON | TAKES_FORMAT | TAKES_BY | TAKES_TOP | TAKES_FILTERS,
    .options =
        (const struct command_option[]){
            {"inclusive", .help = "rank functions with all that they call, instead of sites"},
            {"stacks", .help = "show whole stacks"},
            {"threads", .help = "show each thread"},
            {"processes", .help = "show each process"},
            {"size-classes", .help = "show every size class"},
            {"baseline", "CAPTURE", .help = "show the change from an earlier capture"},
            {0},
        },
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .defaults_to_newest = true,
    .run = run_report,
};
