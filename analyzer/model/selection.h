/* A filter in use: matches its patterns, and remembers which have matched in any capture. */
#ifndef MODEL_SELECTION_H
#define MODEL_SELECTION_H

#include "base/error.h"
#include "model/profile.h"
#include "model/survey/function_names.h"

struct selection {
    const struct filter *filter;
    const struct profile *profile;
    bool *matched[SELECTOR_COUNT]; /* by pattern */
    uint64_t size_classes;         /* a bit for each that --size selects */
};

/* False if a size is invalid. Call selection_free either way. */
bool selection_begin(struct selection *selection, const struct filter *filter,
                     const struct profile *profile, struct error *error);
void selection_free(struct selection *selection);

static inline bool selection_uses(const struct selection *selection, enum selector selector)
{
    return selection->filter->patterns[selector].count > 0;
}

/* True if a pattern matches, which is noted. */
bool selection_matches(struct selection *selection, enum selector selector, const char *name);
bool selection_matches_function(struct selection *selection, enum selector selector,
                                struct function_name name);
/* A null path matches none. */
bool selection_matches_file(struct selection *selection, enum selector selector, const char *path);
/* The same for a segment path, which only a pattern with a slash can match. */
bool selection_matches_path(struct selection *selection, const char *path);
/* True also if there are no patterns. A null name matches none. */
bool selection_admits(struct selection *selection, enum selector selector, const char *name);
bool selection_admits_number(struct selection *selection, enum selector selector, uint32_t number);
/* Whether the filter takes or leaves a block only by its process and time. */
bool selection_keeps_all_blocks(const struct selection *selection);

/* Whether it leaves out no event of the processes that it selects. */
bool selection_keeps_all_events(const struct selection *selection);

/* Adds the patterns that matched nothing to the profile's `unmatched` and limitations. */
void selection_list_unmatched(const struct selection *selection, struct profile *profile);

#endif
