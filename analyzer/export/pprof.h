/* A gzipped profile.proto, as pprof, Pyroscope and Parca read it. */
#ifndef EXPORT_PPROF_H
#define EXPORT_PPROF_H

#include "export/process_stacks.h"

#include <stdio.h>

struct pprof;

/* Starts a file with the usual sample types that `profile` measured. `shown` is among them, and is
 * the default; it must add up over stacks. */
struct pprof *pprof_open(FILE *file, const struct profile *profile, enum metric shown);
/* Adds samples labelled by host and process. A baseline's are negative, as with `pprof -diff_base`.
 */
void pprof_add(struct pprof *pprof, const struct profile *profile,
               const struct process_stacks *stacks, bool is_baseline);
void pprof_close(struct pprof *pprof);

#endif
