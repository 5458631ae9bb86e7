/* Helpers for text that may hold any bytes. Functions that return `char *` allocate it. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/vec.h"

#include <stdbool.h>

/* Borrowed strings. */
typedef VEC(const char *) text_list;

/* Valid UTF-8: each invalid byte becomes U+FFFD. */
char *text_valid_utf8(const char *text);
/* Safe for a terminal and on one line: invalid bytes and control characters become \xNN. */
char *text_printable(const char *text);
/* Columns that printable text takes. */
size_t text_width(const char *text);
/* Printable text cut to `width` columns, by putting … in place of its middle. */
char *text_shorten(const char *text, size_t width);
/* As one word of a shell command: in single quotes if it needs them. */
char *text_shell_quote(const char *text);
/* Replaces *text, which may be null, with itself and then the formatted text. */
void text_append(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
const char *path_base_name(const char *path);

/* A C++ or Rust name less its template arguments: `std::vector<int>::at` is `std::vector::at`. */
char *name_without_templates(const char *name);
/* True if the pattern equals the name or matches it as a shell glob, with or without the name's
 * template arguments. */
bool pattern_matches(const char *pattern, const char *name);

/* Finds the names nearest to a mistyped one. Set `wanted`, zero the rest, and offer each name. */
enum { SUGGESTION_LIMIT = 3 };
struct suggestions {
    const char *wanted;
    size_t count;
    const char *names[SUGGESTION_LIMIT]; /* borrowed, nearest first */
    size_t distances[SUGGESTION_LIMIT];
};

void suggestions_offer(struct suggestions *suggestions, const char *name);
/* "; did you mean 'a' or 'b'?", or "" if nothing was near. */
char *suggestions_text(const struct suggestions *suggestions);

#endif
