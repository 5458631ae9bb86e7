#include "render/tree.h"
#include "cli/command.h"
#include "model/lookup.h"

static int run_tree(const struct arguments *arguments, struct error *error)
{
    struct call_tree_options options = {.metric = arguments->by,
                                        .reverse = option_given(arguments, "reverse"),
                                        .root = option_text(arguments, "root"),
                                        .cutoff_pct = arguments->json ? 0 : 1,
                                        .top = arguments->top};
    if (!option_value(arguments, "cutoff", UNIT_PERCENT, &options.cutoff_pct, error))
        return STATUS_UNUSABLE;
    text_list sought = {.items = &options.root, .count = options.root != NULL};
    struct profile *profile =
        command_load(arguments, arguments->operands.items, arguments->operands.count,
                     &(struct feed){.sought_functions = &sought}, 1, error);
    bool usable = profile && (!options.root || profile_has_function(profile, options.root, error));
    if (usable) {
        call_tree tree = call_tree_build(profile, &options);
        if (arguments->json)
            json_print(tree_json(profile, &tree, &options), stdout);
        else
            render_tree(&arguments->out, profile, &tree, &options);
        call_tree_free(&tree);
    }
    profile_free(profile);
    return usable ? STATUS_OK : STATUS_UNUSABLE;
}

const struct command tree_command = {
    .name = "tree",
    .operands = "[CAPTURE...]",
    .summary = "The call tree, or with --reverse the back traces",
    .description = "A line below another at the same depth is its only branch above the cut-off.\n"
                   "Recursion is folded. --top limits each function's branches.",
    .takes = TAKES_JSON | TAKES_BY | TAKES_TOP | TAKES_FILTERS,
    .options =
        (const struct command_option[]){
            {"reverse", .help = "go from each site out to its callers"},
            {"root", "PATTERN", .help = "start at this function"},
            {"cutoff", "PERCENT", .help = "leave out smaller branches (1%; 0 with --json)"},
            {0},
        },
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .defaults_to_newest = true,
    .run = run_tree,
};
