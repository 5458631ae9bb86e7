/* The figures of each source line of some functions or files. */
#ifndef ANALYSIS_LISTING_H
#define ANALYSIS_LISTING_H

#include "model/profile.h"

struct listed_line {
    const char *file, *module;
    uint32_t line;
    struct tally tally; /* the events whose stack passes through it, once each */
};

struct listing {
    VEC(struct listed_line) lines; /* by file, then line */
    bool lacks_lines;              /* some frames of a chosen function have none */
};

/* The pattern chooses functions or, if it matches none, files: by a glob, or the end of a path. */
struct listing listing_create(const struct profile *profile, const char *pattern);
void listing_free(struct listing *listing);

#endif
