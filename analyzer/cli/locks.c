#include "render/locks.h"
#include "cli/command.h"
#include "render/deadlocks.h"

static int run_locks(const struct arguments *arguments, struct error *error)
{
    struct profile *profile = command_load_operands(arguments, error);
    if (!profile)
        return STATUS_UNUSABLE;
    enum metric by = arguments->by_given ? arguments->by : METRIC_WAIT_NS;
    if (arguments->json) {
        json_t *object = json_document(profile);
        json_object_set_new(object, "deadlocks", deadlocks_json(profile));
        json_object_set_new(object, "locks", locks_json(profile, by, arguments->top));
        json_object_set_new(object, "other_waits", other_waits_json(profile, arguments->top));
        json_print(object, stdout);
    } else {
        render_locks(&arguments->out, profile, by, option_top(arguments, 0));
    }
    profile_free(profile);
    return STATUS_OK;
}

const struct command locks_command = {
    .name = "locks",
    .operands = "[CAPTURE...]",
    .summary = "Who waits for which lock, and who made them wait?",
    .description = "A lock is named for its global variable, or else for the function that\n"
                   "initialised (init@), allocated (alloc@) or first used it (use@). All locks\n"
                   "from one place are one row. Use --lock NAME to see one in detail. Deadlocks\n"
                   "come first, and waits that may not be for a lock last.",
    .takes = TAKES_JSON | TAKES_FORMAT | TAKES_BY | TAKES_TOP | TAKES_FILTERS,
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .defaults_to_newest = true,
    .run = run_locks,
};
