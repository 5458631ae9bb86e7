/* Matches the filter's patterns, and turns its sizes and times into numbers. */
#include "model/loader.h"

#include <ctype.h>
#include <stdio.h>

static bool parse_size_bound(const char *text, size_t length, uint64_t *bytes, struct error *error)
{
    char *bound = xstrndup(text, length);
    bool parsed = !length || parse_whole(UNIT_BYTES, bound, bytes, error);
    free(bound);
    return parsed;
}

static bool parse_sizes(struct loader *loader, const char *text, struct error *error)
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
        loader->size_classes |= UINT64_C(1) << size_class;
    return true;
}

bool selection_begin(struct loader *loader, struct error *error)
{
    const struct filter *filter = loader->filter;
    for (int selector = 0; selector < SELECTOR_COUNT; selector++)
        loader->matched[selector] = xcalloc(filter->patterns[selector].count, sizeof(bool));
    loader->profile->selection = name_adopt(loader->profile, filter_describe(filter));
    vec_each (size, &filter->sizes)
        if (!parse_sizes(loader, *size, error))
            return error_wrap(error, "--size");
    return true;
}

bool selection_matches(struct loader *loader, enum selector selector, const char *name)
{
    const text_list *patterns = &loader->filter->patterns[selector];
    bool any = false;
    for (size_t i = 0; i < patterns->count; i++)
        if (pattern_matches(patterns->items[i], name))
            any = loader->matched[selector][i] = true;
    return any;
}

bool selection_matches_path(struct loader *loader, const char *path)
{
    const text_list *patterns = &loader->filter->patterns[SELECT_SEGMENT];
    bool any = false;
    for (size_t i = 0; i < patterns->count; i++)
        if (strchr(patterns->items[i], '/') && pattern_matches(patterns->items[i], path))
            any = loader->matched[SELECT_SEGMENT][i] = true;
    return any;
}

bool selection_admits(struct loader *loader, enum selector selector, const char *name)
{
    return !selection_uses(loader, selector) || (name && selection_matches(loader, selector, name));
}

bool selection_admits_number(struct loader *loader, enum selector selector, uint32_t number)
{
    if (!selection_uses(loader, selector))
        return true;
    char text[16];
    snprintf(text, sizeof text, "%u", number);
    return selection_matches(loader, selector, text);
}

bool selection_admits_phase(struct loader *loader, uint32_t phase)
{
    return selection_admits(loader, SELECT_PHASE,
                            phase ? loader->profile->phases.items[phase - 1].name : NULL);
}

bool selection_keeps_all_blocks(const struct loader *loader)
{
    static const enum selector by_block[] = {SELECT_FOCUS, SELECT_EXCLUDE, SELECT_LOCK,
                                             SELECT_SEGMENT, SELECT_THREAD};
    for (size_t i = 0; i < COUNT_OF(by_block); i++)
        if (selection_uses(loader, by_block[i]))
            return false;
    return !loader->filter->sizes.count;
}

/* The first time that has the name at or after `earliest_ns`, else its first time at all. */
static bool find_named_time(const struct loader *loader, const char *name, uint64_t earliest_ns,
                            uint64_t *time_ns)
{
    uint64_t first = UINT64_MAX, first_after = UINT64_MAX;
    vec_each (named, &loader->capture.named_times) {
        if (strcmp(named->name, name) != 0)
            continue;
        if (named->time_ns < first)
            first = named->time_ns;
        if (named->time_ns >= earliest_ns && named->time_ns < first_after)
            first_after = named->time_ns;
    }
    *time_ns = first_after < UINT64_MAX ? first_after : first;
    return first < UINT64_MAX;
}

static bool refuse_name(const struct loader *loader, const char *text, struct error *error)
{
    struct suggestions suggestions = {.wanted = text};
    vec_each (named, &loader->capture.named_times)
        suggestions_offer(&suggestions, named->name);
    char *advice = suggestions_text(&suggestions);
    error_set(error, "%s has no mark or snapshot named '%s'%s", loader_capture(loader)->path, text,
              *advice ? advice : "; give one of those, or a time such as 5s");
    free(advice);
    return false;
}

static bool resolve_time(const struct loader *loader, const char *text, uint64_t earliest_ns,
                         uint64_t *time_ns, bool *named, struct error *error)
{
    const struct profile_capture *capture = loader_capture(loader);
    *named = find_named_time(loader, text, earliest_ns, time_ns);
    if (*named)
        return true;
    bool from_end = *text == '-';
    if (!isdigit((unsigned char)text[from_end]) && text[from_end] != '.')
        return refuse_name(loader, text, error);
    uint64_t offset_ns = 0, length_ns = capture->end_ns - capture->start_ns;
    if (!parse_whole(UNIT_NS, text + from_end, &offset_ns, error))
        return false;
    if (from_end)
        *time_ns = capture->end_ns - (offset_ns < length_ns ? offset_ns : length_ns);
    else if (__builtin_add_overflow(capture->start_ns, offset_ns, time_ns))
        *time_ns = UINT64_MAX;
    return true;
}

bool selection_resolve_range(struct loader *loader, struct error *error)
{
    const struct filter *filter = loader->filter;
    struct profile_capture *capture = loader_capture(loader);
    if (filter->from &&
        !resolve_time(loader, filter->from, 0, &capture->from_ns, &capture->from_named, error))
        return error_wrap(error, "--from");
    if (filter->to && !resolve_time(loader, filter->to, capture->from_ns + 1, &capture->to_ns,
                                    &capture->to_named, error))
        return error_wrap(error, "--to");
    if (filter->from && filter->to && capture->from_ns >= capture->to_ns)
        return error_set(error, "--from %s is not before --to %s in %s", filter->from, filter->to,
                         capture->path);
    return true;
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
            suggestions_offer(suggestions, path_base_name(process->executable));
        return "process";
    default:
        for (size_t i = 1; i < profile->functions.count; i++)
            suggestions_offer(suggestions, profile->functions.items[i].name);
        return "function on a recorded stack";
    }
}

void selection_list_unmatched(struct loader *loader)
{
    struct profile *profile = loader->profile;
    for (int selector = 0; selector < SELECTOR_COUNT; selector++) {
        const text_list *patterns = &loader->filter->patterns[selector];
        for (size_t i = 0; i < patterns->count; i++) {
            if (loader->matched[selector][i])
                continue;
            const char *pattern = name_intern(profile, patterns->items[i])->text;
            struct suggestions suggestions = {.wanted = pattern};
            const char *subject = offer_names(profile, selector, &suggestions);
            char *advice = suggestions_text(&suggestions);
            const char *text =
                name_adopt(profile, xasprintf("--%s '%s' matches no %s%s", selector_name(selector),
                                              pattern, subject, advice));
            free(advice);
            vec_push(&profile->unmatched, (struct unmatched_pattern){selector, pattern, text});
            limitation_add(profile, "unmatched", false, "%s", text);
        }
    }
}
