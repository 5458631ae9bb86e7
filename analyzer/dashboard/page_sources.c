/* The source files of a page's stacks, with the text around the lines that those pass through. */
#include "dashboard/page_parts.h"
#include "render/source_file.h"

#include <sys/param.h>

enum { MOST_LINE_COLUMNS = 200 };

struct source {
    const char *path, *module;
    bool is_users; /* it has code that is no wrapper */
    VEC(uint32_t) lines;
};

static int ascending(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static json_t *text_json(FILE *file, const struct source *source, size_t *room)
{
    json_t *texts = json_object();
    uint64_t number = 0;
    vec_each (line, &source->lines) {
        while (number < (uint64_t)*line + SOURCE_CONTEXT_LINES && !feof(file) && !ferror(file)) {
            char *text = source_file_next_line(file);
            if (++number + SOURCE_CONTEXT_LINES >= *line) {
                char *printable = text_printable(text),
                     *shown = text_shorten(printable, MOST_LINE_COLUMNS),
                     *key = xasprintf("%llu", (unsigned long long)number);
                *room -= MIN(*room, strlen(shown) + strlen(key));
                json_object_set_new(texts, key, json_text(shown));
                free(printable);
                free(shown);
                free(key);
            }
            free(text);
        }
    }
    return texts;
}

static void add_text(json_t *object, const struct profile *profile, struct source *source,
                     size_t *room)
{
    const char *problem = "is left out, to keep this page small";
    FILE *file = *room ? source_file_open(profile, source->path, source->module, &problem) : NULL;
    json_object_set_new(object, "problem", json_text(problem));
    if (!file)
        return;
    vec_sort(&source->lines, ascending);
    json_object_set_new(object, "text", text_json(file, source, room));
    fclose(file);
}

json_t *page_sources_json(const struct profile *profile, const struct pruned_tree *tree,
                          json_t *file_ids, size_t most_bytes)
{
    VEC(struct source) sources = {0};
    vec_extend_to(&sources, json_object_size(file_ids));
    vec_each (node, &tree->nodes) {
        const struct location *location =
            node->location == PRUNED_LOCATION ? NULL : &profile->locations.items[node->location];
        if (!location || !location->file)
            continue;
        const struct function *function = &profile->functions.items[location->function];
        struct source *source =
            &sources.items[json_integer_value(json_object_get(file_ids, location->file)) - 1];
        source->path = location->file;
        source->module = function->module;
        source->is_users |= !function->wrapper;
        vec_push(&source->lines, location->line);
    }
    json_t *list = json_array();
    vec_each (source, &sources)
        json_array_append_new(list, json_pack("{so}", "path", json_text(source->path)));
    size_t room = most_bytes;
    for (int is_users = 1; most_bytes && is_users >= 0; is_users--)
        for (size_t i = 0; i < sources.count; i++)
            if (sources.items[i].is_users == is_users)
                add_text(json_array_get(list, i), profile, &sources.items[i], &room);
    vec_each (source, &sources)
        vec_free(&source->lines);
    vec_free(&sources);
    return list;
}
