/* Folded stacks, as flamegraph.pl reads them: "main;parse;grow 4096". */
#ifndef EXPORT_FOLDED_H
#define EXPORT_FOLDED_H

#include "model/profile.h"

#include <stdio.h>

/* A line for each stack whose value is above 0. Returns how many it wrote. */
size_t folded_write(FILE *file, const struct profile *profile, enum metric metric);
/* Lines with two values, "main;parse 4096 8192", as flamegraph.pl reads a difference. */
void folded_write_difference(FILE *file, const struct profile *base, const struct profile *profile,
                             enum metric metric);

#endif
