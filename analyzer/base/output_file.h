/* An output file that appears whole or not at all. */
#ifndef BASE_OUTPUT_FILE_H
#define BASE_OUTPUT_FILE_H

#include "base/error.h"

#include <stdio.h>

#define OUTPUT_TEMPORARY_PREFIX ".heaplock-" /* of what a killed command may leave behind */

enum output_flag {
    OUTPUT_REPLACE = 1 << 0, /* --force: replace a file, or a symlink itself; never a folder */
    OUTPUT_PRIVATE = 1 << 1, /* mode 0600 rather than 0666 less the umask */
};

struct output_file {
    FILE *stream; /* write here; errors are found by output_commit */
    char *path, *temporary_path;
    unsigned flags;
};

/* Fails at once if `path` exists and may not be replaced. "-" and /dev/stdout mean standard output,
 * and a device such as /dev/null is written directly. */
bool output_open(struct output_file *file, const char *path, unsigned flags, struct error *error);
/* Either one ends the file's use, whatever the result. */
bool output_commit(struct output_file *file, struct error *error);
void output_discard(struct output_file *file);

#endif
