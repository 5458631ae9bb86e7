/* The placeholders in a capture's name, which both halves fill in: %p, %h, %q{VARIABLE} and %%. Any
 * other percent sign stands for itself, as does one that begins a word, such as 50%peak. */
#ifndef HEAPLOCK_OUT_PATTERN_H
#define HEAPLOCK_OUT_PATTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

enum { HL_MAX_VARIABLE_NAME_BYTES = 128 };

struct hl_out_pattern {
    const char *pid, *host;
    const char *(*variable)(const char *name);
    void (*add)(void *context, const char *piece);
    void *context;
    char name[HL_MAX_VARIABLE_NAME_BYTES]; /* of the last variable */
};

/* False if a variable is unset or empty: every process would then get the same name. */
static inline bool hl_out_pattern_fill(struct hl_out_pattern *pattern, const char *text)
{
    for (; *text; text++) {
        const char *piece = (char[]){*text, '\0'};
        size_t length = strncmp(text, "%q{", 3) == 0 ? strcspn(text + 3, "}") : 0;
        if (length && length < sizeof pattern->name && text[3 + length]) {
            *(char *)mempcpy(pattern->name, text + 3, length) = '\0';
            piece = pattern->variable(pattern->name);
            text += 3 + length;
        } else if (*text == '%' && (text[1] == '%' || ((text[1] == 'p' || text[1] == 'h') &&
                                                       (text[2] < 'a' || text[2] > 'z')))) {
            text++;
            piece = *text == 'p' ? pattern->pid : *text == 'h' ? pattern->host : piece;
        }
        if (!piece || !*piece)
            return false;
        pattern->add(pattern->context, piece);
    }
    return true;
}

#endif
