/* Helpers for text that may hold any bytes. Functions that return `char *` allocate it. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

/* Borrowed strings. */
typedef VEC(const char *) text_list;

/* Valid UTF-8: each invalid byte becomes U+FFFD. */
char *text_valid_utf8(const char *text);
/* Safe for a terminal and on one line: invalid bytes and control characters become \xNN. */
char *text_printable(const char *text);
/* Steps past one character, and returns the columns that it takes. */
size_t text_advance(const char **text);
/* Columns that printable text takes. */
size_t text_width(const char *text);
/* Printable text cut to `width` columns, by putting … in place of its middle. */
char *text_shorten(const char *text, size_t width);
/* As one word of a shell command: in single quotes if it needs them. */
char *text_shell_quote(const char *text);
/* Replaces *text, which may be null, with itself and then the formatted text. */
void text_append(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* "name+0x1f" */
char *text_with_offset(const char *name, uint64_t offset);

static inline bool text_starts_with(const char *text, const char *prefix)
{
    while (*prefix && *prefix == *text)
        prefix++, text++;
    return !*prefix;
}

bool text_ends_with(const char *text, const char *suffix);
const char *path_base_name(const char *path);

#endif
