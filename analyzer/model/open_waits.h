/* The waits that had not ended when an image did, or when it was read. Each counts in every
 * interval up to then, and is charged to whoever held its lock. */
#ifndef MODEL_OPEN_WAITS_H
#define MODEL_OPEN_WAITS_H

#include "model/counters.h"
#include "model/wait_graph.h"

/* Counts them, shows the sink each that is for a lock as a long wait, and adds any deadlocks to the
 * profile. */
void open_waits_count(const struct wait_graph *graph, const struct image_view *view,
                      struct counter_sums *sums, const struct sink *sink);

#endif
