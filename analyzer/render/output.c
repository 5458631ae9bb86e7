#include "render/output.h"

#include "base/text.h"

#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { PROSE_WIDTH = 100 };

static bool is_capable_terminal(FILE *file)
{
    const char *term = getenv("TERM");
    return isatty(fileno(file)) && !(term && strcmp(term, "dumb") == 0);
}

struct output output_to_stream(FILE *file, bool markdown)
{
    struct output out = {.file = file, .markdown = markdown};
    if (markdown)
        return out;
    const char *no_colour = getenv("NO_COLOR");
    out.colour = is_capable_terminal(file) && !(no_colour && *no_colour);
    struct winsize size = {0};
    if (ioctl(fileno(file), TIOCGWINSZ, &size) == 0)
        out.width = size.ws_col;
    return out;
}

static void put_markdown_text(FILE *file, const char *text)
{
    for (; *text; text++) {
        if (*text == '<')
            fputs("&lt;", file);
        else if (*text == '&')
            fputs("&amp;", file);
        else if (strchr("\\`*_[]>|~$", *text))
            fprintf(file, "\\%c", *text);
        else
            fputc(*text, file);
    }
}

static void put_styled(const struct output *out, enum style style, const char *text)
{
    static const char *const codes[] = {[STYLE_BOLD] = "1",
                                        [STYLE_DIM] = "2",
                                        [STYLE_GOOD] = "32",
                                        [STYLE_WARNING] = "33",
                                        [STYLE_BAD] = "1;31"};
    char *printable = text_printable(text);
    if (out->markdown) {
        bool bold = (style == STYLE_BOLD || style == STYLE_BAD) && *text && *text != ' ' &&
                    !text_ends_with(text, " ");
        fputs(bold ? "**" : "", out->file);
        put_markdown_text(out->file, printable);
        fputs(bold ? "**" : "", out->file);
    } else if (out->colour && style != STYLE_PLAIN) {
        fprintf(out->file, "\033[%sm%s\033[0m", codes[style], printable);
    } else {
        fputs(printable, out->file);
    }
    free(printable);
}

void output_text(const struct output *out, enum style style, const char *format, ...)
{
    char *text = NULL;
    FORMAT_ARGUMENTS(text, format);
    put_styled(out, style, text);
    free(text);
}

void output_code(const struct output *out, enum style style, const char *name)
{
    /* A backtick would end the code span, and outside a table an escaped bar shows its slash. */
    if (!out->markdown || !*name || strpbrk(name, "`|")) {
        put_styled(out, style, name);
        return;
    }
    char *printable = text_printable(name);
    fprintf(out->file, "`%s`", printable);
    free(printable);
}

void output_newline(const struct output *out)
{
    fputc('\n', out->file);
}

void output_line(const struct output *out, enum style style, const char *format, ...)
{
    char *text = NULL;
    FORMAT_ARGUMENTS(text, format);
    fputs(out->markdown ? "\n" : "", out->file);
    put_styled(out, style, text + (out->markdown ? strspn(text, " ") : 0));
    fputs(out->markdown ? "\n\n" : "\n", out->file);
    free(text);
}

void output_heading(const struct output *out, const char *format, ...)
{
    char *text = NULL;
    FORMAT_ARGUMENTS(text, format);
    fputs(out->markdown ? "\n### " : "\n", out->file);
    put_styled(out, out->markdown ? STYLE_PLAIN : STYLE_BOLD, text);
    fputs(out->markdown ? "\n\n" : "\n", out->file);
    free(text);
}

/* The space at which to break a line, or null if it fits or has none. */
static char *line_break(char *text, size_t width)
{
    if (strlen(text) <= width)
        return NULL;
    char *space = memrchr(text, ' ', width + 1);
    return space ? space : strchr(text, ' ');
}

void output_item(const struct output *out, enum style style, const char *format, ...)
{
    char *text = NULL;
    FORMAT_ARGUMENTS(text, format);
    /* Piped text stays on one line, for grep. */
    bool wrap = out->width > 20;
    size_t width = (out->width < PROSE_WIDTH ? out->width : PROSE_WIDTH) - 4;
    fputs(out->markdown ? "- " : "  - ", out->file);
    for (char *line = text, *end = NULL; line; line = end ? end + 1 : NULL) {
        end = wrap ? line_break(line, width) : NULL;
        if (end)
            *end = '\0';
        put_styled(out, style, line);
        fputs(end ? "\n    " : "\n", out->file);
    }
    free(text);
}

void output_progress(double fraction)
{
    static double next_s;
    static bool shown;
    if (fraction >= 1) {
        fputs(shown ? "\r\033[K" : "", stderr);
        next_s = 0;
        shown = false;
        return;
    }
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double now_s = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
    if (next_s == 0)
        next_s = now_s + 0.5;
    if (now_s < next_s)
        return;
    next_s = now_s + 0.1;
    shown = is_capable_terminal(stderr);
    if (shown)
        fprintf(stderr, "\rheaplock: reading, %.0f%%", 100 * fraction);
}
