/* The one filter that all commands use. A zeroed filter selects everything.
 * An event must pass every kind of selector given, and any one pattern of each kind. */
#ifndef MODEL_FILTER_H
#define MODEL_FILTER_H

#include "model/suppressions.h"

enum selector {
    SELECT_FOCUS,    /* keep stacks through these functions */
    SELECT_EXCLUDE,  /* drop stacks through these */
    SELECT_HIDE,     /* remove these frames; focus and exclude still see them */
    SELECT_ALLOC_FN, /* treat these as allocation wrappers */
    SELECT_LOCK_FN,  /* count the waits under these as lock waits */
    SELECT_FILE,     /* keep stacks through these source files */
    SELECT_EXCLUDE_FILE,
    SELECT_LOCK, /* keep these locks' events, and allocations made while they are held */
    SELECT_PHASE,
    SELECT_SEGMENT, /* a segment's name or its path, outer/inner; nested segments are included */
    SELECT_THREAD,  /* name or tid */
    SELECT_PID,     /* pid or program name */
    SELECTOR_COUNT,
};

/* Strings are borrowed, and must outlive the load. */
struct filter {
    text_list patterns[SELECTOR_COUNT];
    /* A time since the capture's start (`1.5s`; `-10s` counts back from its end), or the name of
     * a mark or snapshot. Null for no bound. A tick is in range if from <= its start < to. */
    const char *from, *to;
    text_list sizes; /* each MIN..MAX, MIN.., ..MAX or one size; widened to whole size classes */
    const struct suppressions *suppressions; /* leaves their leaks out, and nothing else; or null */
};

static inline bool filter_has_range(const struct filter *filter)
{
    return filter->from || filter->to;
}

static inline bool selector_names_function(enum selector selector)
{
    return selector <= SELECT_LOCK_FN;
}

static inline bool selector_names_file(enum selector selector)
{
    return selector == SELECT_FILE || selector == SELECT_EXCLUDE_FILE;
}

static inline bool selector_names_code(enum selector selector)
{
    return selector_names_function(selector) || selector_names_file(selector);
}

static inline bool selector_excludes(enum selector selector)
{
    return selector == SELECT_EXCLUDE || selector == SELECT_EXCLUDE_FILE;
}

/* Whether it only changes how events count, and leaves none out. */
static inline bool selector_only_declares(enum selector selector)
{
    return selector == SELECT_ALLOC_FN || selector == SELECT_LOCK_FN;
}

/* The option's name without dashes: "focus". */
const char *selector_name(enum selector selector);
/* A copy with lists of its own, to add patterns to. */
struct filter filter_copy(const struct filter *filter);
/* As options, such as "--focus parse --phase steady"; "" if it selects everything. Allocated. */
char *filter_describe(const struct filter *filter);
void filter_free(struct filter *filter);

#endif
