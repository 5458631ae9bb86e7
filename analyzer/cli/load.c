#include "cli/command.h"

struct profile *command_load(const struct arguments *arguments, const char *const *paths,
                             size_t path_count, struct feed *feeds, size_t feed_count,
                             struct error *error)
{
    struct profile *profile = NULL;
    feeds[0].filter = &arguments->filter;
    feeds[0].profile = &profile;
    if (load_feeds((struct load){paths, path_count, output_progress}, feeds, feed_count, error))
        vec_each (unmatched, &profile->unmatched)
            command_warn("%s", unmatched->text);
    feeds[0].profile = NULL;
    return profile;
}

struct profile *command_load_operands(const struct arguments *arguments, struct error *error)
{
    return command_load(arguments, arguments->operands.items, arguments->operands.count,
                        &(struct feed){0}, 1, error);
}

bool command_load_baseline(const struct arguments *arguments, struct feed feed,
                           struct profile **baseline, struct error *error)
{
    const char *path = option_text(arguments, "baseline");
    *baseline = path ? command_load(arguments, &path, 1, &feed, 1, error) : NULL;
    return !path || *baseline;
}
