#include "export/folded.h"

#include "base/hash.h"
#include "export/function_stacks.h"

#include <math.h>

/* The format has no escapes, so a name loses its separators. */
static char *frame_name(const char *name)
{
    char *printable = text_printable(name);
    for (char *separator = strchr(printable, ';'); separator; separator = strchr(separator, ';'))
        *separator = ':';
    return printable;
}

typedef void line_visitor(void *context, const char *stack, double value);

static size_t each_line(const struct profile *profile, enum metric metric, line_visitor *visit,
                        void *context)
{
    char **names = xcalloc(profile->functions.count, sizeof *names);
    for (size_t i = 0; i < profile->functions.count; i++)
        names[i] = frame_name(profile->functions.items[i].name);

    size_t lines = 0;
    function_path path = {0};
    VEC(char) text = {0};
    vec_extend_to(&text, 1);
    function_stacks stacks = function_stacks_of(profile);
    vec_each (stack, &stacks) {
        double value = metric_value(profile, &stack->tally, metric);
        if (!(value > 0))
            continue;
        function_path_of(profile, stack->node, &path);
        text.count = 0;
        for (size_t i = 0; i < path.count; i++) {
            const char *name = names[path.items[i]];
            vec_reserve(&text, text.count + strlen(name) + 1);
            text.count = (size_t)(stpcpy(text.items + text.count, name) - text.items);
            text.items[text.count++] = i + 1 < path.count ? ';' : '\0';
        }
        visit(context, text.items, value);
        lines++;
    }
    function_stacks_free(&stacks);
    vec_free(&path);
    vec_free(&text);
    for (size_t i = 0; i < profile->functions.count; i++)
        free(names[i]);
    free(names);
    return lines;
}

struct base_line {
    UT_hash_handle hh;
    double value;
    bool written;
    char stack[];
};

struct writer {
    FILE *file;
    int decimals;
    struct base_line *base_lines;
};

static void write_line(void *context, const char *stack, double value)
{
    const struct writer *writer = context;
    fprintf(writer->file, "%s %.*f\n", stack, writer->decimals, value);
}

static struct writer writer_for(FILE *file, enum metric metric)
{
    return (struct writer){file, metric_table[metric].unit == UNIT_PERCENT ? 9 : 0, NULL};
}

size_t folded_write(FILE *file, const struct profile *profile, enum metric metric)
{
    struct writer writer = writer_for(file, metric);
    return each_line(profile, metric, write_line, &writer);
}

static void keep_base_line(void *context, const char *stack, double value)
{
    struct writer *writer = context;
    size_t length = strlen(stack);
    struct base_line *line = xcalloc(1, sizeof *line + length + 1);
    line->value = value;
    memcpy(line->stack, stack, length + 1);
    HASH_ADD_KEYPTR(hh, writer->base_lines, line->stack, length, line);
}

static void write_pair(void *context, const char *stack, double value)
{
    struct writer *writer = context;
    struct base_line *base = NULL;
    HASH_FIND_STR(writer->base_lines, stack, base);
    if (base)
        base->written = true;
    fprintf(writer->file, "%s %.*f %.*f\n", stack, writer->decimals, base ? base->value : 0,
            writer->decimals, value);
}

void folded_write_difference(FILE *file, const struct profile *base, const struct profile *profile,
                             enum metric metric)
{
    struct writer writer = writer_for(file, metric);
    each_line(base, metric, keep_base_line, &writer);
    each_line(profile, metric, write_pair, &writer);
    struct base_line *first = writer.base_lines;
    for (struct base_line *line = first; line; line = line->hh.next)
        if (!line->written)
            write_pair(&writer, line->stack, 0);
    hash_free_all(writer.base_lines, free);
}
