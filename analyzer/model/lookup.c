#include "model/lookup.h"

#include "base/patterns.h"
#include "base/suggestions.h"
#include "model/names.h"
#include "model/wrappers.h"
#include "symbols/demangle.h"

enum { CANDIDATES_LISTED = 8 };

bool function_is_hooked(const char *name)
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

static struct code_search *search_for(const struct profile *profile, const char *pattern,
                                      bool is_of_file)
{
    vec_each (search, &profile->index->searches)
        if (search->is_of_file == is_of_file && strcmp(search->pattern, pattern) == 0)
            return search;
    return NULL;
}

static void add_search(struct profile *profile, const char *typed, bool is_of_file, bool is_sought)
{
    const char *pattern = name_intern(profile, typed)->text;
    if (!search_for(profile, pattern, is_of_file))
        vec_push(&profile->index->searches, (struct code_search){pattern, is_of_file, is_sought,
                                                                 .suggestions.wanted = pattern});
}

void lookup_begin(struct profile *profile, const struct filter *filter, const text_list *sought)
{
    for (size_t i = 0; sought && i < sought->count; i++)
        add_search(profile, sought->items[i], false, true);
    for (enum selector selector = 0; selector_names_code(selector); selector++)
        vec_each (pattern, &filter->patterns[selector])
            add_search(profile, *pattern, selector_names_file(selector),
                       sought && selector_names_file(selector));
}

static bool matches_as_written(const char *pattern, struct function_name name)
{
    return pattern_matches(pattern, name.shown) ||
           (name.other && pattern_matches(pattern, name.other));
}

bool lookup_matches(const struct profile *profile, const char *pattern, struct function_name name)
{
    const struct code_search *search = search_for(profile, pattern, false);
    if (search && search->full_names.count > 1)
        return false;
    return matches_as_written(pattern, name) ||
           (search && search->full_names.count == 1 && name_has_short_form(name.shown, pattern));
}

bool *locations_matching(const struct profile *profile, const char *pattern)
{
    bool *functions = xcalloc(profile->functions.count, sizeof *functions);
    for (size_t i = 1; i < profile->functions.count; i++)
        functions[i] = lookup_matches(
            profile, pattern, (struct function_name){.shown = profile->functions.items[i].name});
    bool *locations = xcalloc(profile->locations.count, sizeof *locations);
    for (size_t i = 1; i < profile->locations.count; i++) {
        const struct location *location = &profile->locations.items[i];
        locations[i] = functions[location->function] ||
                       (location->other_name && pattern_matches(pattern, location->other_name));
    }
    free(functions);
    return locations;
}

struct searcher {
    struct profile *profile;
    struct code_search *search;
    struct function_names *names;
    struct id_map seen;
    bool is_exact;
    const char *library_namesake; /* with its file */
    bool has_own_script;          /* among the candidates */
};

/* The instances of a template are one candidate. */
static void consider_as_full_name(struct searcher *searcher, const char *name)
{
    struct code_search *search = searcher->search;
    if (!name_has_short_form(name, search->pattern))
        return;
    const char *full_name = name_adopt(searcher->profile, name_without_templates(name));
    vec_each (known, &search->full_names)
        if (*known == full_name)
            return;
    vec_push(&search->full_names, full_name);
}

static void consider_code(void *context, const struct code_symbol *code)
{
    struct searcher *searcher = context;
    for (uint32_t i = 0; i < code->count && !searcher->is_exact; i++) {
        struct function_name name = function_names_of(searcher->names, code, &code->frames[i]);
        uint32_t fresh = (uint32_t)searcher->seen.count + 1;
        if (id_map_intern(&searcher->seen, (uintptr_t)(name.other ?: name.shown), fresh) != fresh)
            continue;
        const char *pattern = searcher->search->pattern;
        enum role role = code->kind == CODE_NATIVE ? ROLE_CODE : frame_role(code, code->frames);
        if (role == ROLE_SCRIPT_LIBRARY && name.other && strcmp(pattern, name.shown) == 0)
            searcher->library_namesake = name.other;
        else
            searcher->is_exact = matches_as_written(pattern, name);
        searcher->has_own_script |= role == ROLE_SCRIPT && name_has_short_form(name.shown, pattern);
        consider_as_full_name(searcher, name.shown);
    }
}

static bool consider_idle_function(void *context, const char *name)
{
    struct searcher *searcher = context;
    searcher->is_exact = pattern_matches(searcher->search->pattern, name);
    if (name_has_short_form(name, searcher->search->pattern) &&
        function_role(name, "", NULL) != ROLE_RUNTIME)
        consider_as_full_name(searcher, name);
    return !searcher->is_exact;
}

/* A function that was idle still counts, or a budget for it would come to judge another. One in a
 * language's own library has no better right to a name than a method of the user's. */
static void find_full_names(struct profile *profile, struct code_search *search,
                            const struct survey *survey)
{
    struct searcher searcher = {profile, search, .names = survey->function_names};
    symbols_each_code(survey->symbols, consider_code, &searcher);
    if (!searcher.is_exact && search->full_names.count && !symbols_have_scripts(survey->symbols))
        symbols_each_function(survey->symbols, consider_idle_function, &searcher);
    if (searcher.library_namesake && searcher.has_own_script)
        vec_push(&search->full_names, name_intern(profile, searcher.library_namesake)->text);
    else
        searcher.is_exact |= searcher.library_namesake != NULL;
    if (searcher.is_exact) {
        search->found = true;
        search->full_names.count = 0;
    }
    id_map_free(&searcher.seen);
}

void lookup_short_names(struct profile *profile, const struct survey *survey)
{
    vec_each (search, &profile->index->searches)
        if (!search->is_of_file && !search->found && !function_is_hooked(search->pattern))
            find_full_names(profile, search, survey);
}

static void suggest(struct searcher *searcher, const char *name)
{
    struct suggestions *suggestions = &searcher->search->suggestions;
    suggestions_offer(suggestions, name);
    for (size_t i = 0; i < suggestions->count; i++)
        if (suggestions->names[i] == name)
            suggestions->names[i] = name_intern(searcher->profile, name)->text;
}

static bool consider_function(void *context, const char *symbol)
{
    struct searcher *searcher = context;
    char *demangled = demangle_fortran(symbol);
    struct function_name name = {demangled ?: symbol, demangled ? symbol : NULL};
    searcher->search->found = matches_as_written(searcher->search->pattern, name);
    consider_as_full_name(searcher, name.shown);
    suggest(searcher, name.shown);
    free(demangled);
    return !searcher->search->found;
}

static bool consider_file(void *context, const char *path)
{
    struct searcher *searcher = context;
    searcher->search->found = file_matches(searcher->search->pattern, path);
    suggest(searcher, path_base_name(path));
    return !searcher->search->found;
}

static bool is_on_a_stack(const struct profile *profile, const char *pattern, bool is_of_file)
{
    if (is_of_file) {
        vec_each (location, &profile->locations)
            if (location->file && file_matches(pattern, location->file))
                return true;
        return false;
    }
    bool *locations = locations_matching(profile, pattern);
    bool any = memchr(locations, true, profile->locations.count);
    free(locations);
    return any;
}

void lookup_in_symbols(struct profile *profile, struct symbols *symbols)
{
    vec_each (search, &profile->index->searches) {
        struct searcher searcher = {.profile = profile, .search = search};
        if (!search->is_sought || search->found || search->full_names.count ||
            is_on_a_stack(profile, search->pattern, search->is_of_file))
            continue;
        if (search->is_of_file)
            search->incomplete |= !symbols_each_file(symbols, consider_file, &searcher);
        else if (!function_is_hooked(search->pattern))
            search->incomplete |= !symbols_each_function(symbols, consider_function, &searcher);
        if (search->found)
            search->full_names.count = 0;
    }
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

char *lookup_candidates(const struct profile *profile, const char *pattern)
{
    struct code_search *search = search_for(profile, pattern, false);
    if (!search || search->full_names.count < 2)
        return NULL;
    vec_sort(&search->full_names, compare_texts);
    size_t count = search->full_names.count,
           listed = count < CANDIDATES_LISTED ? count : CANDIDATES_LISTED;
    char *text = NULL;
    for (size_t i = 0; i < listed; i++)
        text_append(&text, "%s'%s'",
                    !i               ? ""
                    : i + 1 == count ? " or "
                                     : ", ",
                    search->full_names.items[i]);
    if (count > listed)
        text_append(&text, " or %zu more", count - listed);
    return text;
}

static bool refuse_unknown(const struct code_search *search, const struct suggestions *on_stacks,
                           const char *subject, const char *other_advice, struct error *error)
{
    /* Names from the stacks are the likelier ones, so they go first if there are any. */
    char *advice = suggestions_text(on_stacks->count || !search ? on_stacks : &search->suggestions);
    error_set(error, "no %s matches '%s'%s%s", subject, on_stacks->wanted,
              search && search->incomplete ? " (some binaries are no longer here to search)" : "",
              *advice ? advice : other_advice);
    free(advice);
    return false;
}

bool refuse_hooked_function(const char *name, struct error *error)
{
    return error_set(error,
                     "%s is on no stack, because stacks end at its caller; use a metric such "
                     "as allocs or acquisitions instead",
                     name);
}

bool profile_has_function(const struct profile *profile, const char *pattern, struct error *error)
{
    const struct code_search *search = search_for(profile, pattern, false);
    if ((search && (search->found || search->full_names.count == 1)) ||
        is_on_a_stack(profile, pattern, false))
        return true;
    if (function_is_hooked(pattern))
        return refuse_hooked_function(pattern, error);
    char *candidates = lookup_candidates(profile, pattern);
    if (candidates) {
        error_set(error, "'%s' is ambiguous: write %s", pattern, candidates);
        free(candidates);
        return false;
    }
    struct suggestions on_stacks = {.wanted = pattern};
    for (size_t i = 1; i < profile->functions.count; i++)
        suggestions_offer(&on_stacks, profile->functions.items[i].name);
    return refuse_unknown(search, &on_stacks, "function",
                          "; `heaplock report --inclusive` lists the busiest", error);
}

bool profile_may_hide_function(const struct profile *profile, const char *pattern)
{
    const struct code_search *search = search_for(profile, pattern, false);
    vec_each (function, &profile->functions) {
        if (!function->unnamed || function->wrapper)
            continue;
        vec_each (process, &profile->processes)
            if (process->selected && strcmp(function->module, process->executable) == 0)
                return true;
    }
    return search && search->incomplete;
}

bool profile_has_file(const struct profile *profile, const char *pattern, struct error *error)
{
    const struct code_search *search = search_for(profile, pattern, true);
    if ((search && search->found) || is_on_a_stack(profile, pattern, true))
        return true;
    struct suggestions on_stacks = {.wanted = pattern};
    vec_each (location, &profile->locations)
        if (location->file)
            suggestions_offer(&on_stacks, path_base_name(location->file));
    return refuse_unknown(search, &on_stacks, "source file",
                          "; only code that was built with -g has one", error);
}
