/* The text of a source file, as this machine has it. */
#ifndef RENDER_SOURCE_FILE_H
#define RENDER_SOURCE_FILE_H

#include "model/profile.h"

#include <stdio.h>

enum { SOURCE_CONTEXT_LINES = 2 };

/* Null if it cannot be read. `*problem` is null, or a phrase that follows the path. */
FILE *source_file_open(const struct profile *profile, const char *path, const char *module,
                       const char **problem);
/* With tabs expanded; "" past the end. Allocated. */
char *source_file_next_line(FILE *file);

#endif
