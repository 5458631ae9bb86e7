#include "cli/command.h"
#include "model/lookup.h"
#include "render/listing.h"

static bool has_lines_to_show(const struct profile *profile, const struct listing *listing,
                              const char *pattern, struct error *error)
{
    if (listing->lines.count)
        return true;
    if (listing->lacks_lines)
        return error_set(error,
                         "'%s' has no line information: build it with -g, or see `heaplock "
                         "symbols`; `heaplock site` gives its figures",
                         pattern);
    return profile_has_function(profile, pattern, error) ||
           error_wrap(error, "no stack passes through such a file");
}

static int run_source(const struct arguments *arguments, struct error *error)
{
    const char *pattern = arguments->operands.items[0];
    struct feed feed = {.sought_functions = &(text_list){.items = &pattern, .count = 1}};
    struct profile *profile = command_load(arguments, arguments->operands.items + 1,
                                           arguments->operands.count - 1, &feed, 1, error);
    if (!profile)
        return STATUS_UNUSABLE;
    struct listing listing = listing_create(profile, pattern);
    bool found = has_lines_to_show(profile, &listing, pattern, error);
    if (found && arguments->json)
        json_print(listing_json(profile, &listing), stdout);
    else if (found)
        render_listing(&arguments->out, profile, &listing, arguments->by);
    listing_free(&listing);
    profile_free(profile);
    return found ? STATUS_OK : STATUS_UNUSABLE;
}

const struct command source_command = {
    .name = "source",
    .operands = "FUNCTION|FILE [CAPTURE...]",
    .summary = "Which lines of this function or file are responsible?",
    .description = "FUNCTION is a name or a shell glob; FILE is the end of a path, or a glob.\n"
                   "A line's figures include all that it calls.\n",
    .takes = TAKES_JSON | TAKES_FORMAT | TAKES_BY | TAKES_FILTERS,
    .min_operands = 2,
    .max_operands = ANY_NUMBER,
    .defaults_to_newest = true,
    .run = run_source,
};
