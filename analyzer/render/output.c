#include "render/output.h"

#include "base/text.h"
#include "render/wrapped_line.h"

#include <limits.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { PROSE_WIDTH = 100 };

/* Only standard output has a width, so one is enough. */
static struct wrapped_line pending;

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
    ioctl(fileno(file), TIOCGWINSZ, &size);
    long columns = strtol(getenv("COLUMNS") ?: "", NULL, 10);
    out.width = columns > 0 && columns <= USHRT_MAX ? (size_t)columns : size.ws_col;
    return out;
}

static void put(const struct output *out, const char *text)
{
    if (out->width)
        text_append(&pending.text, "%s", text);
    else
        fputs(text, out->file);
}

static void end_line(const struct output *out, size_t most_width)
{
    if (out->width)
        wrapped_line_print(&pending, out->width < most_width ? out->width : most_width, out->file);
    else
        fputc('\n', out->file);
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
        char *coloured = xasprintf("\033[%sm%s\033[0m", codes[style], printable);
        put(out, coloured);
        free(coloured);
    } else {
        put(out, printable);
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

void output_hang(const struct output *out, bool is_of_list)
{
    if (!out->width)
        return;
    wrapped_line_hang(&pending);
    pending.is_of_list = is_of_list;
}

void output_newline(const struct output *out)
{
    end_line(out, SIZE_MAX);
}

void output_line(const struct output *out, enum style style, const char *format, ...)
{
    char *text = NULL;
    FORMAT_ARGUMENTS(text, format);
    fputs(out->markdown ? "\n" : "", out->file);
    put_styled(out, style, text + (out->markdown ? strspn(text, " ") : 0));
    output_newline(out);
    fputs(out->markdown ? "\n" : "", out->file);
    free(text);
}

void output_heading(const struct output *out, const char *format, ...)
{
    char *text = NULL;
    FORMAT_ARGUMENTS(text, format);
    output_newline(out);
    fputs(out->markdown ? "### " : "", out->file);
    put_styled(out, out->markdown ? STYLE_PLAIN : STYLE_BOLD, text);
    output_newline(out);
    fputs(out->markdown ? "\n" : "", out->file);
    free(text);
}

void output_item(const struct output *out, enum style style, const char *format, ...)
{
    char *text = NULL;
    FORMAT_ARGUMENTS(text, format);
    put(out, out->markdown ? "- " : "  - ");
    output_hang(out, false);
    put_styled(out, style, text);
    end_line(out, PROSE_WIDTH);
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
