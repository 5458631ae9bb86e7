#include "analysis/listing.h"

#include "base/patterns.h"
#include "model/lookup.h"

static int compare_lines(const void *left, const void *right)
{
    const struct listed_line *a = left, *b = right;
    return strcmp(a->file, b->file) ?: (a->line > b->line) - (a->line < b->line);
}

/* Several locations may be on one line, as those of a template's instances are. */
static void drop_repeats(struct listing *listing)
{
    size_t kept = 0;
    vec_sort(&listing->lines, compare_lines);
    vec_each (line, &listing->lines)
        if (!kept || compare_lines(line, &listing->lines.items[kept - 1]))
            listing->lines.items[kept++] = *line;
    listing->lines.count = kept;
}

/* Returns which locations are listed. Allocated. */
static bool *choose_lines(struct listing *listing, const struct profile *profile,
                          const char *pattern)
{
    bool *chosen = locations_matching(profile, pattern);
    bool by_function = memchr(chosen, true, profile->locations.count);
    vec_each (location, &profile->locations) {
        if (by_function ? !chosen[location - profile->locations.items]
                        : !location->file || !file_matches(pattern, location->file))
            continue;
        bool has_line = location->file && location->line;
        chosen[location - profile->locations.items] = has_line;
        listing->lacks_lines |= !has_line;
        if (has_line)
            vec_push(&listing->lines,
                     (struct listed_line){location->file,
                                          profile->functions.items[location->function].module,
                                          .line = location->line});
    }
    drop_repeats(listing);
    return chosen;
}

struct listing listing_create(const struct profile *profile, const char *pattern)
{
    struct listing listing = {0};
    bool *chosen = choose_lines(&listing, profile, pattern);
    const struct stack **last_counted = xcalloc(listing.lines.count, sizeof(struct stack *));
    vec_each (stack, &profile->stacks) {
        for (uint32_t node = stack->node; node && listing.lines.count;
             node = node_parent(profile, node)) {
            if (!chosen[profile->nodes.items[node].location])
                continue;
            const struct location *location = node_location(profile, node);
            struct listed_line key = {location->file, .line = location->line};
            struct listed_line *line =
                bsearch(&key, listing.lines.items, listing.lines.count, sizeof key, compare_lines);
            if (last_counted[line - listing.lines.items] != stack)
                tally_add_compact(&line->tally, &stack->tally);
            last_counted[line - listing.lines.items] = stack;
        }
    }
    size_t kept = 0;
    vec_each (line, &listing.lines)
        if (last_counted[line - listing.lines.items])
            listing.lines.items[kept++] = *line;
    listing.lines.count = kept;
    free((void *)last_counted);
    free(chosen);
    return listing;
}

void listing_free(struct listing *listing)
{
    vec_each (line, &listing->lines)
        tally_clear(&line->tally);
    vec_free(&listing->lines);
}
