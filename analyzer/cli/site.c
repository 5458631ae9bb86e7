#include "render/site.h"
#include "cli/command.h"
#include "model/lookup.h"

enum { CALLERS_SHOWN = 5 };

static void show_site(const struct arguments *arguments, struct profile *profile,
                      const struct profile *earlier)
{
    const char *pattern = arguments->operands.items[0];
    struct site_view view = {.profile = profile}, baseline = {.profile = earlier};
    if (function_is_hooked(pattern))
        profile_keep_only_samples(profile);
    site_analyse(&view.site, profile, pattern, arguments->by, !arguments->by_given);
    if (earlier)
        site_analyse(&baseline.site, earlier, pattern, view.site.metric, false);
    size_t top = option_top(arguments, CALLERS_SHOWN);
    if (arguments->json)
        json_print(site_json(&view, &baseline, top), stdout);
    else
        render_site(&arguments->out, &view, &baseline, top);
    site_free(&view.site);
    site_free(&baseline.site);
}

static int run_site(const struct arguments *arguments, struct error *error)
{
    const char *pattern = arguments->operands.items[0];
    struct feed feed = {.sought_functions = &(text_list){.items = &pattern, .count = 1}};
    struct profile *baseline = NULL;
    struct profile *profile = command_load(arguments, arguments->operands.items + 1,
                                           arguments->operands.count - 1, &feed, 1, error);
    bool found = profile && command_load_baseline(arguments, feed, &baseline, error) &&
                 ((baseline && profile_has_function(baseline, pattern, &(struct error){""})) ||
                  profile_has_function(profile, pattern, error));
    if (found)
        show_site(arguments, profile, baseline);
    profile_free(baseline);
    profile_free(profile);
    return found ? STATUS_OK : STATUS_UNUSABLE;
}

const struct command site_command = {
    .name = "site",
    .operands = "FUNCTION [CAPTURE...]",
    .summary = "What flows through this function, and from whom?",
    .description = "FUNCTION is a name or a shell glob. Its figures include all that it calls.",
    .takes = TAKES_JSON | TAKES_FORMAT | TAKES_BY | TAKES_TOP | TAKES_FILTERS,
    .options =
        (const struct command_option[]){
            {"baseline", "CAPTURE", .help = "show the change from an earlier capture"},
            {0},
        },
    .min_operands = 2,
    .max_operands = ANY_NUMBER,
    .defaults_to_newest = true,
    .run = run_site,
};
