/* Builds text in a fixed buffer, cutting what does not fit. It always ends in NUL. */
#ifndef SYS_TEXT_H
#define SYS_TEXT_H

#include "sys/base.h"

struct text {
    char *bytes;
    size_t length, capacity;
};

#define TEXT_IN(buffer) text_start(buffer, sizeof(buffer))

struct text text_start(char *buffer, size_t capacity);
void text_add(struct text *text, const char *string);
void text_add_number(struct text *text, uint64_t number, unsigned base);
bool text_is_full(const struct text *text);

/* Writes to standard error, with control characters other than newline replaced. */
void text_print(struct text *text);
/* Prints "heaplock: " and the parts as one line. */
#define WARN(...) text_warn((const char *const[]){__VA_ARGS__, NULL})
void text_warn(const char *const *parts);

/* Unlike strcmp, it works before a sanitizer that stands in for that has started. */
bool texts_are_equal(const char *a, const char *b);
const char *path_base_name(const char *path);
/* Reads a small file as a string. Returns its length, or 0. */
size_t text_read_file(const char *path, char *buffer, size_t capacity);

#endif
