/* Finds the names nearest to a mistyped one. */
#ifndef BASE_SUGGESTIONS_H
#define BASE_SUGGESTIONS_H

#include <stddef.h>

enum { SUGGESTION_LIMIT = 3 };

/* Set `wanted`, zero the rest, and offer each name. */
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
