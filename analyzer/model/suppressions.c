#include "model/suppressions.h"

#include "base/patterns.h"
#include "base/typed_text.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <strings.h>

/* LeakSanitizer's names have their parameters and ours do not, so a list of those ends the name. */
static char *find_parameters(char *pattern)
{
    for (char *at = pattern; (at = strchr(at, '(')); at++)
        if (at > pattern && !text_starts_with(at, "(anonymous") &&
            !(at - pattern >= 8 && strncmp(at - 8, "operator", 8) == 0))
            return at;
    return NULL;
}

/* A pattern matches anywhere in a name, unless it has ^ or $. Only * is special besides. */
static void add_glob(struct suppressions *suppressions, const char *pattern, size_t length,
                     bool ends_name)
{
    char *glob = xcalloc(2 * length + sizeof "**", 1), *out = glob;
    size_t first = *pattern == '^';
    ends_name |= length && pattern[length - 1] == '$' && length--;
    if (!first)
        *out++ = '*';
    for (size_t i = first; i < length; i++) {
        if (strchr("?[\\", pattern[i]))
            *out++ = '\\';
        *out++ = pattern[i];
    }
    *out = ends_name ? '\0' : '*';
    vec_push(&suppressions->patterns, glob);
}

static bool refuse_line(const char *line, const char *kind, struct error *error)
{
    static const char *const other_kinds[] = {"race",
                                              "race_top",
                                              "thread",
                                              "mutex",
                                              "signal",
                                              "deadlock",
                                              "called_from_lib",
                                              "odr_violation",
                                              "interceptor_via_fun",
                                              "interceptor_via_lib"};
    if (*line == '{' || strcmp(kind, "fun") == 0 || strcmp(kind, "obj") == 0)
        return error_set(error,
                         "this is Valgrind's format; write a line leak:FUNCTION for each leak");
    for (size_t i = 0; i < COUNT_OF(other_kinds); i++)
        if (strcmp(kind, other_kinds[i]) == 0)
            return error_set(error, "'%s' is for another sanitizer; keep only the leak: lines",
                             kind);
    return error_set(error, "'%s' is not a suppression; write leak:PATTERN, or # before a comment",
                     line);
}

static bool take_line(struct suppressions *suppressions, char *line, struct error *error)
{
    char *mark = strchr(line, '#');
    while (mark && mark > line && !strchr(" \t", mark[-1]))
        mark = strchr(mark + 1, '#');
    if (mark)
        *mark = '\0';
    line = typed_text_trim(line);
    if (!*line)
        return true;
    size_t kind_length = strcspn(line, ":");
    char *untrimmed = xstrndup(line, kind_length), *kind = typed_text_trim(untrimmed);
    bool is_leak = line[kind_length] && strcasecmp(kind, "leak") == 0;
    if (!is_leak)
        refuse_line(line, kind, error);
    free(untrimmed);
    if (!is_leak)
        return false;
    char *pattern = typed_text_unquoted(typed_text_trim(line + kind_length + 1));
    const char *parameters = find_parameters(pattern);
    bool is_given = pattern[strspn(pattern, "^$")];
    if (is_given)
        add_glob(suppressions, pattern, strlen(pattern), false);
    if (parameters)
        add_glob(suppressions, pattern, (size_t)(parameters - pattern), true);
    free(pattern);
    return is_given ||
           error_set(error, "leak: needs part of the name of a function, source file or library");
}

/* Lines end in LF, CR LF or CR. */
static bool take_lines(struct suppressions *suppressions, char *text, const char *path,
                       struct error *error)
{
    for (int number = 1; *text; number++) {
        size_t length = strcspn(text, "\r\n");
        char *line = xstrndup(text, length);
        text += length + (text[length] != '\0') + text_starts_with(text + length, "\r\n");
        bool taken = take_line(suppressions, typed_text_tidy(line), error);
        free(line);
        if (!taken)
            return error_wrap(error, "%s: line %d", path, number);
    }
    return true;
}

bool suppressions_read(struct suppressions *suppressions, const char *path, struct error *error)
{
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t capacity = 0;
    ssize_t length = file ? getdelim(&text, &capacity, '\0', file) : -1;
    bool read = false;
    if (!file || ferror(file))
        error_set(error, "%s: %s; name a file of leak:PATTERN lines", path, strerror(errno));
    else if (length > 0 && !text[length - 1])
        error_set(error, "%s: this is not UTF-8 text; save the file as UTF-8", path);
    else
        read = length <= 0 || take_lines(suppressions, text, path, error);
    if (file)
        fclose(file);
    free(text);
    vec_push(&suppressions->paths, path);
    return read;
}

void suppressions_free(struct suppressions *suppressions)
{
    vec_each (pattern, &suppressions->patterns)
        free(*pattern);
    vec_free(&suppressions->patterns);
    vec_free(&suppressions->paths);
}

bool suppressions_match(const struct suppressions *suppressions, const char *function,
                        const char *file, const char *module_path)
{
    vec_each (pattern, &suppressions->patterns)
        if (pattern_matches(*pattern, function) || (file && fnmatch(*pattern, file, 0) == 0) ||
            (*module_path && fnmatch(*pattern, module_path, 0) == 0))
            return true;
    return false;
}
