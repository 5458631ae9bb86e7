#include "cli/command.h"
#include "render/signals.h"

static int run_evaluate(const struct arguments *arguments, struct error *error)
{
    const char *path = arguments->operands.items[0];
    struct timeline timeline = {0};
    struct evaluation evaluation = {0};
    bool made = timeline_load(&timeline, path, &arguments->filter,
                              (struct timeline_options){.progress = output_progress}, error) &&
                evaluation_make(&evaluation, &timeline, path, &arguments->filter,
                                option_given(arguments, "two-point"), error);
    if (made && arguments->json)
        json_print(evaluation_json(&evaluation), stdout);
    else if (made)
        render_evaluation(&arguments->out, &evaluation);
    evaluation_free(&evaluation);
    timeline_free(&timeline);
    return made ? STATUS_OK : STATUS_UNUSABLE;
}

const struct command evaluate_command = {
    .name = "evaluate",
    .operands = "CAPTURE",
    .summary = "What in a long run deserves a look?",
    .description =
        "Applies fixed rules for CPU, growth, fragmentation, allocation rate and lock wait\n"
        "to each process. Signals need five seconds of recording.",
    .takes = TAKES_JSON | TAKES_FORMAT | TAKES_FILTERS,
    .options =
        (const struct command_option[]){
            {"two-point", .help = "compare only the two ends of the range, with low confidence"},
            {0},
        },
    .min_operands = 1,
    .max_operands = 1,
    .run = run_evaluate,
};
