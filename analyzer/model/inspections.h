/* Counts what was found by looking at an image from outside: what was resident of each stack's
 * mappings, and its lost blocks. */
#ifndef MODEL_INSPECTIONS_H
#define MODEL_INSPECTIONS_H

#include "model/counters.h"

/* Once the image has been read. `nodes` is how many it has. */
void inspections_count(const struct image_view *view, struct counter_sums *sums, size_t nodes);

#endif
