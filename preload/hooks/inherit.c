#include "hooks/inherit.h"

#include "record/image.h"
#include "sys/kernel.h"
#include "sys/loaded.h"
#include "sys/options.h"
#include "sys/text.h"
#include "unwind/modules.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#define OUR_PREFIX "HEAPLOCK_"
#define PRELOAD "LD_PRELOAD"
#define SEPARATORS ": "
/* Says what to hide. Its value has HIDE_VARIABLES, HIDE_PRELOAD, or both. */
#define ADDED "HEAPLOCK_ADDED"
#define HIDE_VARIABLES "v"
#define HIDE_PRELOAD "p"

enum { MAX_VARIABLES = 24, MAX_ENTRIES = 4096, MAX_PRELOAD_BYTES = 8 * KIB };

static struct {
    char library[PATH_MAX];
    char *variables[MAX_VARIABLES];
    size_t count;
    char text[4 * KIB];
} ours;

static bool is_ours(const char *entry)
{
    return strncmp(entry, OUR_PREFIX, strlen(OUR_PREFIX)) == 0;
}

static bool is_named(const char *entry, const char *name)
{
    return strncmp(entry, name, strlen(name)) == 0 && entry[strlen(name)] == '=';
}

static void remember_variables(char *const *environment)
{
    ours.variables[ours.count++] = capture_variable();
    for (size_t used = 0; *environment && ours.count < MAX_VARIABLES; environment++) {
        size_t bytes = strlen(*environment) + 1;
        if (!is_ours(*environment) || is_named(*environment, "HEAPLOCK_OUT") ||
            is_named(*environment, ADDED) || used + bytes > sizeof ours.text)
            continue;
        ours.variables[ours.count++] = memcpy(ours.text + used, *environment, bytes);
        used += bytes;
    }
}

/* Returns false if nothing else was preloaded. Ours comes first, and a colon follows if more does.
 */
static bool hide_library(char *entry)
{
    char *value = entry + strlen(PRELOAD "="), *rest = strchr(value, ':');
    if (rest)
        memmove(value, rest + 1, strlen(rest + 1) + 1);
    return rest;
}

static void hide_additions(char **environment, const char *added)
{
    bool variables = strstr(added, HIDE_VARIABLES), preload = strstr(added, HIDE_PRELOAD);
    char **kept = environment;
    for (; *environment; environment++) {
        char *entry = *environment;
        *environment = NULL;
        bool hidden = is_named(entry, ADDED) || (variables && is_ours(entry)) ||
                      (preload && is_named(entry, PRELOAD) && !hide_library(entry));
        if (!hidden)
            *kept++ = entry;
    }
}

void inherit_init(void)
{
    char **environment = environ ? environ : initial_environment();
    if (image_has_capture()) {
        struct text library = TEXT_IN(ours.library);
        text_add(&library, module_path(module_of_preload()));
        remember_variables(environment);
    }
    /* Children then join this run from any directory, and do not repeat a warning about it. */
    char **out = environment_find(environment, "HEAPLOCK_OUT");
    if (out && *capture_variable())
        *out = capture_variable();
    const char *added = environment_value(environment, ADDED);
    if (added)
        hide_additions(environment, added);
}

enum hl_obstacle inherit_obstacle(void)
{
    if (!ours.count)
        return HL_OBSTACLE_NONE;
    long result = SYSCALL(faccessat, AT_FDCWD, ours.library, R_OK);
    if (result == -EACCES || result == -ENOENT)
        return result == -EACCES ? HL_OBSTACLE_LIBRARY_FORBIDDEN : HL_OBSTACLE_LIBRARY_ABSENT;
    result = SYSCALL(faccessat, AT_FDCWD, capture_path(), W_OK | X_OK);
    return result == -ENOENT                       ? HL_OBSTACLE_CAPTURE_ABSENT
           : result == -EACCES || result == -EROFS ? HL_OBSTACLE_CAPTURE_FORBIDDEN
                                                   : HL_OBSTACLE_NONE;
}

/* The loader would complain of it on the program's standard error. */
static bool cannot_load(enum hl_obstacle obstacle)
{
    return obstacle == HL_OBSTACLE_LIBRARY_ABSENT || obstacle == HL_OBSTACLE_LIBRARY_FORBIDDEN;
}

/* Whether a list's first path has our file name. It may be another copy, of a nested recording. */
static bool starts_with_library(const char *paths)
{
    const char *name = path_base_name(ours.library);
    size_t length = strcspn(paths, SEPARATORS), name_length = strlen(name);
    return length >= name_length && strncmp(paths + length - name_length, name, name_length) == 0;
}

static bool lacks_library(char *const *environment)
{
    const char *preload = environment_value(environment, PRELOAD);
    return !preload || !starts_with_library(preload + strspn(preload, SEPARATORS));
}

static size_t preload_bytes(char *const *environment)
{
    const char *preload = environment_value(environment, PRELOAD);
    return sizeof(PRELOAD "=:") + strlen(ours.library) + (preload ? strlen(preload) : 0);
}

static size_t count_entries(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

static size_t pointer_words(char *const *environment)
{
    return count_entries(environment) + ours.count + 3;
}

size_t inherit_words_needed(char *const *environment, enum hl_obstacle obstacle)
{
    bool will_do = cannot_load(obstacle)
                       ? !environment_find(environment, PRELOAD)
                       : !options.follow || (!lacks_library(environment) &&
                                             environment_find(environment, "HEAPLOCK_OUT"));
    if (!ours.count || will_do || count_entries(environment) > MAX_ENTRIES ||
        preload_bytes(environment) > MAX_PRELOAD_BYTES)
        return 0;
    return pointer_words(environment) + preload_bytes(environment) / sizeof(char *) + 1;
}

static char **without_library(char *const *environment, char **space)
{
    char *entry = (char *)(space + pointer_words(environment));
    char *first = stpcpy(entry, PRELOAD "="), *end = first;
    for (const char *paths = environment_value(environment, PRELOAD); *paths;) {
        size_t length = strcspn(paths, SEPARATORS);
        length += strspn(paths + length, SEPARATORS);
        if (!starts_with_library(paths))
            end = mempcpy(end, paths, length);
        paths += length;
    }
    *end = '\0';
    char **out = space;
    for (; *environment; environment++)
        if (!is_named(*environment, PRELOAD) || end > first)
            *out++ = is_named(*environment, PRELOAD) ? entry : *environment;
    *out = NULL;
    return space;
}

char **inherit_complete(char *const *environment, enum hl_obstacle obstacle, char **space)
{
    if (cannot_load(obstacle))
        return without_library(environment, space);
    bool adds_library = lacks_library(environment);
    bool adds_variables = !environment_find(environment, "HEAPLOCK_OUT");
    struct text preload =
        text_start((char *)(space + pointer_words(environment)), preload_bytes(environment));
    const char *others = environment_value(environment, PRELOAD);
    text_add(&preload, PRELOAD "=");
    text_add(&preload, ours.library);
    text_add(&preload, others ? ":" : "");
    text_add(&preload, others ? others : "");

    char **out = space;
    for (; environment && *environment; environment++)
        *out++ = adds_library && is_named(*environment, PRELOAD) ? preload.bytes : *environment;
    if (adds_library && !others)
        *out++ = preload.bytes;
    for (size_t i = 0; adds_variables && i < ours.count; i++)
        *out++ = ours.variables[i];
    *out++ = !adds_library     ? ADDED "=" HIDE_VARIABLES
             : !adds_variables ? ADDED "=" HIDE_PRELOAD
                               : ADDED "=" HIDE_VARIABLES HIDE_PRELOAD;
    *out = NULL;
    return space;
}
