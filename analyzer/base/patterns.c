#include "base/patterns.h"

#include <fnmatch.h>

char *name_without_templates(const char *name)
{
    char *result = xstrdup(name), *out = result;
    size_t depth = 0;
    for (const char *in = name; *in;) {
        if (depth == 0 && text_starts_with(in, "operator")) {
            size_t length = strlen("operator");
            length += strspn(in + length, "<>=-");
            out = mempcpy(out, in, length);
            in += length;
            continue;
        }
        /* Rust's `<T as Trait>::f` opens with a bracket that holds no arguments. */
        if (*in == '<' && in > name)
            depth++;
        else if (*in == '>' && depth > 0 && in[-1] != '-')
            depth--;
        else if (depth == 0)
            *out++ = *in;
        in++;
    }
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
