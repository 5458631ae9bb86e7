/* Text for a terminal, a pipe or a Markdown document. Everything printed through these functions
 * is made safe for its destination, so it may come straight from a capture. */
#ifndef RENDER_OUTPUT_H
#define RENDER_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

struct output {
    FILE *file;
    bool markdown;
    bool colour;  /* only on a terminal, and not with NO_COLOR or TERM=dumb */
    size_t width; /* COLUMNS, or the terminal's; else 0, and lines stay whole for grep */
};

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_GOOD, STYLE_WARNING, STYLE_BAD };

struct output output_to_stream(FILE *file, bool markdown);

/* Part of a line. */
void output_text(const struct output *out, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Part of a line: a name from the program, which Markdown sets as code. */
void output_code(const struct output *out, enum style style, const char *name);
/* If the line gets too long, it continues under what is printed next. A list of figures is broken
 * at its commas. */
void output_hang(const struct output *out, bool is_of_list);
void output_newline(const struct output *out);
/* A whole line; in Markdown, a paragraph. */
void output_line(const struct output *out, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* A blank line and a title. */
void output_heading(const struct output *out, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* An item of a list. */
void output_item(const struct output *out, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For load_options.progress: a line on standard error, if that is a terminal and the work has
 * taken over half a second. A fraction of 1 erases it. */
void output_progress(double fraction);

#endif
