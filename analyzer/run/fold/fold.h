/* Folds a capture: replaces all but its latest time with digests, and frees what that took. It may
 * be running, and be read meanwhile. */
#ifndef RUN_FOLD_FOLD_H
#define RUN_FOLD_FOLD_H

#include "base/error.h"

#include <stdint.h>

struct fold_options {
    uint64_t keep_ns; /* before the capture's end, which stays as it is */
    void (*warn)(const char *format, ...);
};

/* Goes on after a file that it cannot fold, and reports the last. Failing loses nothing. */
bool fold_capture(const char *path, struct fold_options options, struct error *error);
/* Folds now and then, for as long as the capture is being recorded. It warns of failures and tries
 * again, unless there is no hope. */
bool fold_follow(const char *path, struct fold_options options, struct error *error);

#endif
