/* Trace Event JSON, as Perfetto and Chrome's trace viewers read it. */
#ifndef EXPORT_PERFETTO_H
#define EXPORT_PERFETTO_H

#include "analysis/timeline.h"
#include "model/load.h"

#include <stdio.h>

/* Segment runs and long waits, kept in a temporary file until a load has named their stacks. */
struct perfetto_slices {
    FILE *spool;
};

bool perfetto_slices_open(struct perfetto_slices *slices, struct error *error);
/* Give this to the load of one capture. */
struct sink perfetto_slices_sink(struct perfetto_slices *slices);
void perfetto_slices_close(struct perfetto_slices *slices);

/* The profile and the timeline are of the same capture. False if the slices could not be kept. */
bool perfetto_write(FILE *file, const struct profile *profile, const struct perfetto_slices *slices,
                    const struct timeline *timeline, struct error *error);

#endif
