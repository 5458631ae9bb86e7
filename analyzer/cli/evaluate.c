#include "analysis/evaluation.h"
#include "cli/command.h"
#include "render/deadlocks.h"
#include "render/signals.h"

static int run_evaluate(const struct arguments *arguments, struct error *error)
{
    struct evidence evidence = {0};
    struct feed feeds[EVIDENCE_FEEDS];
    evidence_feeds(feeds, &evidence, &arguments->filter);
    bool loaded = load_feeds((struct load){arguments->operands.items, 1, output_progress}, feeds,
                             COUNT_OF(feeds), error);
    if (loaded) {
        struct evaluation evaluation =
            evaluation_make(&evidence, option_given(arguments, "two-point"));
        const struct profile *profile = evidence.history.profile;
        if (arguments->json) {
            json_t *object = evaluation_json(&evaluation);
            json_object_set_new(object, "deadlocks", deadlocks_json(profile));
            json_print(object, stdout);
        } else {
            render_deadlocks(&arguments->out, profile);
            if (profile->deadlocked.count)
                output_newline(&arguments->out);
            render_evaluation(&arguments->out, &evaluation);
        }
        evaluation_free(&evaluation);
    }
    evidence_free(&evidence);
    return loaded ? STATUS_OK : STATUS_UNUSABLE;
}

const struct command evaluate_command = {
    .name = "evaluate",
    .operands = "[CAPTURE]",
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
    .defaults_to_newest = true,
    .run = run_evaluate,
};
