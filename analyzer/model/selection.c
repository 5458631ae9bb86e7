#include "model/selection.h"

#include "base/patterns.h"
#include "base/suggestions.h"
#include "model/limitations.h"
#include "model/lookup.h"
#include "model/names.h"

#include <stdio.h>

static bool parse_size_bound(const char *text, size_t length, uint64_t *bytes, struct error *error)
{
    char *bound = xstrndup(text, length);
    bool parsed = !length || parse_whole(UNIT_BYTES, bound, bytes, error);
    free(bound);
    return parsed;
}

static bool parse_sizes(struct selection *selection, const char *text, struct error *error)
{
    uint64_t least = 0, most = UINT64_MAX;
    const char *dots = strstr(text, ".."), *second = dots ? dots + 2 : text;
    if (!*text || strcmp(text, "..") == 0)
        return error_set(error, "give a range of sizes, such as 32..63 or 1MiB..");
    if (!parse_size_bound(text, dots ? (size_t)(dots - text) : strlen(text), &least, error) ||
        !parse_size_bound(second, strlen(second), &most, error))
        return false;
    if (least > most)
        return error_set(error, "'%s' is empty; put the smaller size first", text);
    for (unsigned size_class = hl_size_class(least); size_class <= hl_size_class(most);
         size_class++)
        selection->size_classes |= UINT64_C(1) << size_class;
    return true;
}

bool selection_begin(struct selection *selection, const struct filter *filter,
                     const struct profile *profile, struct error *error)
{
    *selection = (struct selection){.filter = filter, .profile = profile};
    for (int selector = 0; selector < SELECTOR_COUNT; selector++)
        selection->matched[selector] = xcalloc(filter->patterns[selector].count, sizeof(bool));
    vec_each (size, &filter->sizes)
        if (!parse_sizes(selection, *size, error))
            return error_wrap(error, "--size");
    return true;
}

void selection_free(struct selection *selection)
{
    for (int selector = 0; selector < SELECTOR_COUNT; selector++)
        free(selection->matched[selector]);
}

bool selection_matches(struct selection *selection, enum selector selector, const char *name)
{
    const text_list *patterns = &selection->filter->patterns[selector];
    bool any = false;
    for (size_t i = 0; i < patterns->count; i++)
        if (pattern_matches(patterns->items[i], name))
            any = selection->matched[selector][i] = true;
    return any;
}

bool selection_matches_function(struct selection *selection, enum selector selector,
                                struct function_name name)
{
    const text_list *patterns = &selection->filter->patterns[selector];
    bool any = false;
    for (size_t i = 0; i < patterns->count; i++)
        if (lookup_matches(selection->profile, patterns->items[i], name))
            any = selection->matched[selector][i] = true;
    return any;
}

bool selection_matches_file(struct selection *selection, enum selector selector, const char *path)
{
    const text_list *patterns = &selection->filter->patterns[selector];
    bool any = false;
    for (size_t i = 0; path && i < patterns->count; i++)
        if (file_matches(patterns->items[i], path))
            any = selection->matched[selector][i] = true;
    return any;
}

bool selection_matches_path(struct selection *selection, const char *path)
{
    const text_list *patterns = &selection->filter->patterns[SELECT_SEGMENT];
    bool any = false;
    for (size_t i = 0; i < patterns->count; i++)
        if (strchr(patterns->items[i], '/') && pattern_matches(patterns->items[i], path))
            any = selection->matched[SELECT_SEGMENT][i] = true;
    return any;
}

bool selection_admits(struct selection *selection, enum selector selector, const char *name)
{
    return !selection_uses(selection, selector) ||
           (name && selection_matches(selection, selector, name));
}

bool selection_admits_number(struct selection *selection, enum selector selector, uint32_t number)
{
    if (!selection_uses(selection, selector))
        return true;
    char text[16];
    snprintf(text, sizeof text, "%u", number);
    return selection_matches(selection, selector, text);
}

bool selection_keeps_all_blocks(const struct selection *selection)
{
    static const enum selector by_block[] = {SELECT_FOCUS,        SELECT_EXCLUDE, SELECT_FILE,
                                             SELECT_EXCLUDE_FILE, SELECT_LOCK,    SELECT_SEGMENT,
                                             SELECT_THREAD};
    for (size_t i = 0; i < COUNT_OF(by_block); i++)
        if (selection_uses(selection, by_block[i]))
            return false;
    return !selection->filter->sizes.count;
}

bool selection_keeps_all_events(const struct selection *selection)
{
    return selection_keeps_all_blocks(selection) && !selection_uses(selection, SELECT_PHASE) &&
           !filter_has_range(selection->filter);
}

/* Offers the names that a selector could have matched, and returns what they are names of. */
static const char *offer_names(const struct profile *profile, enum selector selector,
                               struct suggestions *suggestions)
{
    switch (selector) {
    case SELECT_LOCK:
        for (size_t i = 1; i < profile->locks.count; i++)
            suggestions_offer(suggestions, profile->locks.items[i].name);
        return "lock";
    case SELECT_FILE:
    case SELECT_EXCLUDE_FILE:
        vec_each (location, &profile->locations)
            if (location->file)
                suggestions_offer(suggestions, path_base_name(location->file));
        return "source file on a recorded stack";
    case SELECT_PHASE:
        vec_each (phase, &profile->phases)
            suggestions_offer(suggestions, phase->name);
        return "phase";
    case SELECT_SEGMENT:
        vec_each (segment, &profile->segments)
            suggestions_offer(suggestions, segment->name);
        return "segment";
    case SELECT_THREAD:
        vec_each (thread, &profile->threads)
            suggestions_offer(suggestions, thread->name);
        return "thread";
    case SELECT_PID:
        vec_each (process, &profile->processes)
            suggestions_offer(suggestions, process->name);
        return "process";
    default:
        for (size_t i = 1; i < profile->functions.count; i++)
            suggestions_offer(suggestions, profile->functions.items[i].name);
        return "function on a recorded stack";
    }
}

/* Allocated. */
static char *describe_unmatched(const struct profile *profile, enum selector selector,
                                const char *pattern)
{
    char *text = xasprintf("--%s '%s' ", selector_name(selector), pattern);
    char *advice = selector_names_function(selector) ? lookup_candidates(profile, pattern) : NULL;
    if (advice) {
        text_append(&text, "is ambiguous, so it selects nothing: write %s", advice);
    } else {
        struct suggestions suggestions = {.wanted = pattern};
        const char *subject = offer_names(profile, selector, &suggestions);
        advice = suggestions_text(&suggestions);
        text_append(&text, "matches no %s%s", subject, advice);
    }
    free(advice);
    return text;
}

void selection_list_unmatched(const struct selection *selection, struct profile *profile)
{
    for (int selector = 0; selector < SELECTOR_COUNT; selector++) {
        const text_list *patterns = &selection->filter->patterns[selector];
        for (size_t i = 0; i < patterns->count; i++) {
            if (selection->matched[selector][i])
                continue;
            const char *pattern = name_intern(profile, patterns->items[i])->text;
            const char *text = name_adopt(profile, describe_unmatched(profile, selector, pattern));
            vec_push(&profile->unmatched, (struct unmatched_pattern){selector, pattern, text});
            limitation_add(profile, "unmatched", false, "%s", text);
        }
    }
}
