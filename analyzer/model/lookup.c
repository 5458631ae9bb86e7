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

bool profile_has_function(const struct profile *profile, const char *pattern, struct error *error)
{
    struct search search = {.pattern = pattern, .listed_all = true, .suggestions.wanted = pattern};
    for (size_t i = 1; !search.found && i < profile->functions.count; i++)
        consider(&search, profile->functions.items[i].name);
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
    vec_each (name, &search.kept_names)
        free(*name);
    vec_free(&search.kept_names);
    return search.found;
}
