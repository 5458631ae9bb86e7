#include "model/lookup.h"

#include "base/patterns.h"
#include "base/suggestions.h"
#include "model/names.h"

/* These exist in libc, but a stack ends at their caller, so they would always seem to do nothing.
 */
static bool is_hooked(const char *name)
{
    static const char *const heap_calls[] = {
        "malloc",         "calloc",        "realloc",  "reallocarray", "free",
        "posix_memalign", "aligned_alloc", "memalign", "valloc",       "pvalloc"};
    for (size_t i = 0; i < COUNT_OF(heap_calls); i++)
        if (strcmp(name, heap_calls[i]) == 0)
            return true;
    static const char *const families[] = {"pthread_mutex_",
                                           "pthread_rwlock_",
                                           "pthread_spin_lock",
                                           "pthread_cond_",
                                           "pthread_barrier_wait",
                                           "mtx_",
                                           "cnd_",
                                           "sem_wait",
                                           "sem_timedwait",
                                           "sem_clockwait",
                                           "sem_post"};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (text_starts_with(name, families[i]))
            return true;
    return false;
}

static bool is_on_a_stack(const struct profile *profile, const char *pattern)
{
    for (size_t i = 1; i < profile->functions.count; i++)
        if (pattern_matches(pattern, profile->functions.items[i].name))
            return true;
    return false;
}

void lookup_begin(struct profile *profile, const text_list *patterns)
{
    vec_each (pattern, patterns)
        vec_push(
            &profile->index->searches,
            (struct function_search){.suggestions.wanted = name_intern(profile, *pattern)->text});
}

struct searcher {
    struct profile *profile;
    struct function_search *search;
};

static bool consider(void *context, const char *name)
{
    struct searcher *searcher = context;
    struct suggestions *suggestions = &searcher->search->suggestions;
    searcher->search->found = pattern_matches(suggestions->wanted, name);
    suggestions_offer(suggestions, name);
    for (size_t i = 0; i < suggestions->count; i++)
        if (suggestions->names[i] == name)
            suggestions->names[i] = name_intern(searcher->profile, name)->text;
    return !searcher->search->found;
}

void lookup_in_symbols(struct profile *profile, struct symbols *symbols)
{
    vec_each (search, &profile->index->searches) {
        const char *pattern = search->suggestions.wanted;
        if (!search->found && !is_hooked(pattern) && !is_on_a_stack(profile, pattern))
            search->incomplete |=
                !symbols_each_function(symbols, consider, &(struct searcher){profile, search});
    }
}

static struct function_search search_for(const struct profile *profile, const char *pattern)
{
    vec_each (search, &profile->index->searches)
        if (strcmp(search->suggestions.wanted, pattern) == 0)
            return *search;
    return (struct function_search){0};
}

bool profile_has_function(const struct profile *profile, const char *pattern, struct error *error)
{
    struct function_search search = search_for(profile, pattern);
    if (search.found || is_on_a_stack(profile, pattern))
        return true;
    if (is_hooked(pattern))
        return error_set(error,
                         "%s is on no stack, because stacks end at its caller; use a metric such "
                         "as allocs or acquisitions instead",
                         pattern);
    /* Names from the stacks are the likelier ones, so they go first if there are any. */
    struct suggestions on_stacks = {.wanted = pattern};
    for (size_t i = 1; i < profile->functions.count; i++)
        suggestions_offer(&on_stacks, profile->functions.items[i].name);
    char *advice = suggestions_text(on_stacks.count ? &on_stacks : &search.suggestions);
    error_set(error, "no function matches '%s'%s%s", pattern,
              search.incomplete ? " (some binaries are no longer here to search)" : "",
              *advice ? advice : "; `heaplock report --inclusive` lists the busiest");
    free(advice);
    return false;
}
