#include "symbols/perf_map.h"

#include "base/file_io.h"

#include <ctype.h>
#include <sys/param.h>

struct code_range {
    uint64_t start, size;
    const char *name; /* in `text` */
};

struct perf_map {
    char *text;
    VEC(struct code_range) ranges; /* by start */
    uint64_t largest_size;
};

static int compare_starts(const void *left, const void *right)
{
    const struct code_range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void take_line(struct perf_map *map, char *line)
{
    char *after_start = line, *after_size = line;
    struct code_range range = {.start = strtoull(line, &after_start, 16)};
    range.size = strtoull(after_start, &after_size, 16);
    range.name = after_size + strspn(after_size, " \t");
    if (after_start == line || range.name == after_size || !*range.name)
        return;
    map->largest_size = MAX(map->largest_size, range.size);
    vec_push(&map->ranges, range);
}

struct perf_map *perf_map_open(const char *path)
{
    struct stat status;
    int descriptor = open_regular_file(path, &status);
    if (descriptor < 0)
        return NULL;
    struct perf_map *map = xcalloc(1, sizeof *map);
    map->text = xcalloc((size_t)status.st_size + 1, 1);
    read_at(descriptor, map->text, (size_t)status.st_size, 0);
    close_if_open(descriptor);
    for (char *rest = map->text, *line; (line = strsep(&rest, "\r\n"));)
        take_line(map, line);
    vec_sort(&map->ranges, compare_starts);
    return map;
}

void perf_map_close(struct perf_map *map)
{
    if (!map)
        return;
    vec_free(&map->ranges);
    free(map->text);
    free(map);
}

/* Cuts ":NUMBER" off the end, and returns it; 0 if there is none. */
static uint32_t cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return 0;
    *colon = '\0';
    return (uint32_t)strtoul(colon + 1, NULL, 10);
}

/* What follows V8's kind of code and the mark of its tier, as in `JS:*`; null for other code. */
static char *after_javascript_kind(char *name)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_starts_with(name, kinds[i]))
            return name + strlen(kinds[i]) + strspn(name + strlen(kinds[i]), "~^+*'");
    return NULL;
}

/* In place. */
static char *decode_percents(char *url)
{
    char *out = url;
    for (const char *in = url; *in; out++) {
        bool is_escape =
            *in == '%' && isxdigit((unsigned char)in[1]) && isxdigit((unsigned char)in[2]);
        *out = (char)(is_escape ? strtol((char[]){in[1], in[2], '\0'}, NULL, 16) : *in);
        in += is_escape ? strlen("%00") : 1;
    }
    *out = '\0';
    return url;
}

/* `keep /app/main.js:3:20`. Both the function and the path may have spaces. */
static struct source_frame read_javascript(char *text, struct string_pool *pool)
{
    char *gap = strstr(text, " file://") ?: strstr(text, " /") ?: strrchr(text, ' ');
    char *file = gap ? gap + 1 : text + strlen(text);
    if (gap)
        *gap = '\0';
    uint32_t last = cut_number(file);
    struct source_frame frame = {.line = cut_number(file) ?: last};
    if (text_starts_with(file, "file://"))
        file = decode_percents(file + strlen("file://"));
    frame.file = *file ? pool_intern(pool, text_of(file)) : NULL;
    frame.function = *text ? pool_intern(pool, text_of(text))
                           : pool_take(pool, xasprintf("(anonymous:%u)", frame.line));
    return frame;
}

/* HotSpot writes `void app.Cache.put(int)`. */
static const char *without_java_signature(char *name)
{
    char *space = strchr(name, ' '), *open = strchr(name, '(');
    if (!space || !open || open < space || !text_ends_with(name, ")") ||
        !memchr(space, '.', (size_t)(open - space)) ||
        memchr(space + 1, ' ', (size_t)(open - space - 1)))
        return name;
    *open = '\0';
    return space + 1;
}

static struct source_frame read_name(const char *name, struct string_pool *pool)
{
    char *copy = xstrdup(name), *javascript = after_javascript_kind(copy);
    struct source_frame frame =
        javascript ? read_javascript(javascript, pool)
                   : (struct source_frame){
                         .function = pool_intern(pool, text_of(without_java_signature(copy)))};
    free(copy);
    return frame;
}

struct source_frame perf_map_find(const struct perf_map *map, struct string_pool *pool,
                                  uint64_t address, uint64_t map_bytes)
{
    size_t end = 0;
    for (size_t high = map->ranges.count; end < high;) {
        size_t middle = (end + high) / 2;
        if (map->ranges.items[middle].start <= address)
            end = middle + 1;
        else
            high = middle;
    }
    const char *before = NULL, *after = NULL;
    while (end-- && address - map->ranges.items[end].start < map->largest_size) {
        const struct code_range *range = &map->ranges.items[end];
        if (address - range->start >= range->size)
            continue;
        if ((uint64_t)(range->name - map->text) < map_bytes)
            before = before && before > range->name ? before : range->name;
        else
            after = after && after < range->name ? after : range->name;
    }
    return before || after ? read_name(before ?: after, pool) : (struct source_frame){0};
}

bool perf_map_each_function(const struct perf_map *map, struct string_pool *pool,
                            name_visitor *visit, void *context)
{
    vec_each (range, &map->ranges)
        if (!visit(context, read_name(range->name, pool).function))
            return false;
    return true;
}

size_t perf_map_count(const struct perf_map *map)
{
    return map->ranges.count;
}
