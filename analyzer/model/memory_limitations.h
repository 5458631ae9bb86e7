/* Says what the figures of mappings and lost blocks do not cover. */
#ifndef MODEL_MEMORY_LIMITATIONS_H
#define MODEL_MEMORY_LIMITATIONS_H

#include "model/scope.h"

/* Adds the limitations and sets `partial`, once all captures are read. Returns the IF_ conditions
 * of metric.h that hold. */
unsigned memory_limitations_add(struct profile *profile, uint64_t suppressed_bytes);

#endif
