#include "cli/command.h"

struct profile *command_load(const struct arguments *arguments, const char *const *paths,
                             size_t path_count, const struct observer *observer,
                             struct error *error)
{
    struct load_options options = {
        .filter = &arguments->filter, .observer = observer, .progress = output_progress};
    struct profile *profile = profile_load(paths, path_count, &options, error);
    if (profile)
        vec_each (unmatched, &profile->unmatched)
            command_warn("%s", unmatched->text);
    return profile;
}

struct profile *command_load_operands(const struct arguments *arguments, size_t first,
                                      struct error *error)
{
    return command_load(arguments, arguments->operands.items + first,
                        arguments->operands.count - first, NULL, error);
}

bool command_load_baseline(const struct arguments *arguments, struct profile **baseline,
                           struct error *error)
{
    const char *path = option_text(arguments, "baseline");
    *baseline = path ? command_load(arguments, &path, 1, NULL, error) : NULL;
    return !path || *baseline;
}
