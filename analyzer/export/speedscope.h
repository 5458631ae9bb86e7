/* speedscope's own file format. */
#ifndef EXPORT_SPEEDSCOPE_H
#define EXPORT_SPEEDSCOPE_H

#include "model/profile.h"

#include <stdio.h>

/* A speedscope profile for each metric that has a value, in that order; for the first if none has.
 */
void speedscope_write(FILE *file, const struct profile *profile, const enum metric *metrics,
                      size_t metric_count);

#endif
