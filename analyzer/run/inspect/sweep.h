/* Reads a stopped subject's memory once, in order, and notes every word that points into a block.
 */
#ifndef RUN_INSPECT_SWEEP_H
#define RUN_INSPECT_SWEEP_H

#include "run/inspect/blocks.h"
#include "run/inspect/reach.h"
#include "run/inspect/roots.h"

/* False if the process is gone. */
bool sweep_memory(struct block_graph *graph, const struct subject *subject,
                  const region_list *regions, const struct blocks *blocks,
                  const struct roots *roots);

#endif
