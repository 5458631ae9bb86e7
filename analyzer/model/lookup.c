#include "model/lookup.h"

#include "symbols/symbols.h"
#include "trace/reader.h"

struct search {
    const char *pattern;
    bool found, listed_all;
    struct suggestions suggestions;
    VEC(char *) kept_names; /* the suggestions borrow these */
};

static bool consider(void *context, const char *name)
{
    struct search *search = context;
    search->found = pattern_matches(search->pattern, name);
    suggestions_offer(&search->suggestions, name);
    for (size_t i = 0; i < search->suggestions.count; i++) {
        if (search->suggestions.names[i] == name) {
            char *copy = xstrdup(name);
            vec_push(&search->kept_names, copy);
            search->suggestions.names[i] = copy;
        }
    }
    return !search->found;
}

static void search_free(struct search *search)
{
    vec_each (name, &search->kept_names)
        free(*name);
    vec_free(&search->kept_names);
}

static void add_module(void *symbols, const struct record *record)
{
    symbols_module(symbols, &record->module);
}

static void search_binaries(struct search *search, const char *path)
{
    struct error ignored;
    struct capture *capture = capture_open(path, &ignored);
    struct symbols *symbols = capture ? symbols_open(capture, &ignored) : NULL;
    if (symbols) {
        vec_each (image, &capture->images)
            image_read(capture, image, RECORD_BIT(HL_RECORD_MODULE), add_module, symbols, &ignored);
        search->listed_all &= symbols_each_function(symbols, consider, search);
        symbols_close(symbols);
    }
    capture_close(capture);
}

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
    return text_starts_with(name, "pthread_mutex_") || text_starts_with(name, "pthread_rwlock_") ||
           text_starts_with(name, "mtx_");
}

bool profile_has_function(const struct profile *profile, const char *pattern, struct error *error)
{
    struct search search = {.pattern = pattern, .listed_all = true, .suggestions.wanted = pattern};
    for (size_t i = 1; !search.found && i < profile->functions.count; i++)
        consider(&search, profile->functions.items[i].name);
    if (!search.found && is_hooked(pattern)) {
        search_free(&search);
        return error_set(error,
                         "%s is on no stack, because stacks end at its caller; use a metric such "
                         "as allocs or acquisitions instead",
                         pattern);
    }
    /* Names from the stacks are the likelier ones, so they go first if there are any. */
    char *advice = suggestions_text(&search.suggestions);
    for (size_t i = 0; !search.found && i < profile->captures.count; i++)
        search_binaries(&search, profile->captures.items[i].path);
    if (!*advice) {
        free(advice);
        advice = suggestions_text(&search.suggestions);
    }
    if (!search.found)
        error_set(error, "no function matches '%s'%s%s", pattern,
                  search.listed_all ? "" : " (some binaries are no longer here to search)",
                  *advice ? advice : "; `heaplock report --inclusive` lists the busiest");
    free(advice);
    search_free(&search);
    return search.found;
}
