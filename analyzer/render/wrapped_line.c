#include "render/wrapped_line.h"

#include "base/text.h"

enum { LEAST_ROOM = 20, NARROW_INDENT = 6 };

static const char *skip_colour(const char *at)
{
    while (*at == '\033')
        at = strchr(at, 'm') + 1;
    return at;
}

void wrapped_line_hang(struct wrapped_line *line)
{
    line->indent = 0;
    for (const char *at = line->text ?: ""; *(at = skip_colour(at));)
        line->indent += text_advance(&at);
}

/* Where the part that fits ends: at a comma after a figure or at a space, or failing those within a
 * word. The first `fixed` columns are not broken. */
static const char *find_break(const char *text, size_t room, size_t fixed, bool is_of_list)
{
    const char *space = NULL, *comma = NULL, *at = text;
    bool has_word = false, has_figure = false;
    for (size_t used = 0; *(at = skip_colour(at));) {
        if (*at == ' ' && has_word && at[-1] != ' ') {
            space = at;
            if (is_of_list && has_figure && strchr(",;:", at[-1])) {
                comma = at;
                has_figure = false;
            }
        }
        has_word |= *at != ' ' && used >= fixed;
        has_figure |= *at >= '0' && *at <= '9';
        const char *next = at;
        used += text_advance(&next);
        if (used > room && at > text)
            return comma ?: space ?: at;
        at = next;
    }
    return at;
}

void wrapped_line_print(struct wrapped_line *line, size_t width, FILE *file)
{
    const char *rest = line->text ?: "";
    size_t indent = line->indent ?: strspn(skip_colour(rest), " ");
    if (indent + LEAST_ROOM > width)
        indent = width > NARROW_INDENT + LEAST_ROOM ? NARROW_INDENT : 0;
    size_t lead = 0;
    do {
        const char *end = find_break(rest, width - lead, indent - lead, line->is_of_list);
        fprintf(file, "%*s%.*s\n", (int)lead, "", (int)(end - rest), rest);
        rest = end + strspn(end, " ");
        lead = indent;
    } while (*rest);
    free(line->text);
    *line = (struct wrapped_line){0};
}
