/* LeakSanitizer's suppression files: lines of `leak:PATTERN`. A zeroed set is empty. */
#ifndef MODEL_SUPPRESSIONS_H
#define MODEL_SUPPRESSIONS_H

#include "base/error.h"
#include "base/text.h"

struct suppressions {
    text_list paths;
    VEC(char *) patterns; /* as shell globs */
};

/* Adds a file's patterns, and borrows its path. */
bool suppressions_read(struct suppressions *suppressions, const char *path, struct error *error);
void suppressions_free(struct suppressions *suppressions);

/* Of one frame. The file may be null. */
bool suppressions_match(const struct suppressions *suppressions, const char *function,
                        const char *file, const char *module_path);

#endif
