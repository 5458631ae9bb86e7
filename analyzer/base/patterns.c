#include "base/patterns.h"

#include <fnmatch.h>

static const char *end_of_arguments(const char *open)
{
    const char *at = open;
    for (size_t depth = 0; *at && (depth += (*at == '<') - (*at == '>' && at[-1] != '-'));)
        at++;
    return *at ? at + 1 : at;
}

const char *next_arguments(const char *name, const char **end)
{
    if (!strchr(*end, '<'))
        return NULL;
    for (const char *at = *end; *at; at++) {
        if (text_starts_with(at, "operator")) {
            at += strlen("operator");
            at += strspn(at, "<>=-");
            at += text_starts_with(at, " <");
            if (*at != '<') {
                at--;
                continue;
            }
        } else if (*at != '<' || at == name || strchr(". (@", at[-1])) {
            /* Rust's `<T as Trait>::f` and Python's `f.<locals>.g` are no arguments. */
            continue;
        }
        const char *start = at - (at[-1] == ' ');
        *end = end_of_arguments(at);
        return at - name > 2 && text_starts_with(at - 2, "::") ? at - 2 : start;
    }
    return NULL;
}

char *name_without_templates(const char *name)
{
    char *result = xstrdup(name), *out = result;
    const char *in = name;
    for (const char *end = name, *start; (start = next_arguments(name, &end)); in = end)
        out = mempcpy(out, in, start > in ? (size_t)(start - in) : 0);
    out = stpcpy(out, in);
    while (out > result && out[-1] == ' ')
        out--;
    *out = '\0';
    return result;
}

static bool matches_as_written(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

bool pattern_matches(const char *pattern, const char *name)
{
    if (matches_as_written(pattern, name))
        return true;
    if (!strchr(name, '<'))
        return false;
    char *plain = name_without_templates(name);
    bool matches = matches_as_written(pattern, plain);
    free(plain);
    return matches;
}

static bool ends_after_scope(const char *name, const char *end)
{
    size_t length = strlen(name), end_length = strlen(end);
    return length > end_length && text_ends_with(name, end) &&
           strchr(":.", name[length - end_length - 1]);
}

bool name_has_short_form(const char *name, const char *short_name)
{
    const char *scope_end = strrchr(short_name, ':');
    if (!*short_name || !strstr(name, scope_end ? scope_end + 1 : short_name))
        return false;
    char *plain = name_without_templates(name);
    char *file = text_ends_with(plain, ")") ? strstr(plain, " (") : NULL;
    bool has_form = ends_after_scope(name, short_name) || ends_after_scope(plain, short_name);
    if (file)
        *file = '\0';
    has_form |= file && (strcmp(plain, short_name) == 0 || ends_after_scope(plain, short_name));
    free(plain);
    return has_form;
}

bool file_matches(const char *pattern, const char *path)
{
    pattern += text_starts_with(pattern, "./") ? strlen("./") : 0;
    for (const char *tail = path; tail; tail = strchr(tail + 1, '/')) {
        const char *rest = tail + (*tail == '/' && *pattern != '/');
        if (strcmp(pattern, rest) == 0 || fnmatch(pattern, rest, 0) == 0)
            return true;
        if (!*tail)
            break;
    }
    return false;
}
