/* A line for a terminal, gathered piece by piece and then broken to the terminal's width. */
#ifndef RENDER_WRAPPED_LINE_H
#define RENDER_WRAPPED_LINE_H

#include <stdbool.h>
#include <stdio.h>

/* A zeroed one is empty. */
struct wrapped_line {
    char *text;      /* printable, but for colour codes */
    size_t indent;   /* of the lines that continue it; if 0, that of its own start */
    bool is_of_list; /* best broken after a comma, so that a figure stays with its label */
};

/* Makes the line continue under what is added next. */
void wrapped_line_hang(struct wrapped_line *line);
/* Prints it with a newline, and empties it. */
void wrapped_line_print(struct wrapped_line *line, size_t width, FILE *file);

#endif
