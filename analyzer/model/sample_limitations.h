/* The limitations of the samples of record --cpu. */
#ifndef MODEL_SAMPLE_LIMITATIONS_H
#define MODEL_SAMPLE_LIMITATIONS_H

#include "model/limitations.h"

void sample_limitations_add_capture(const struct scope *scope, struct shortfalls *shortfalls);
/* Returns the IF_ conditions that hold. */
unsigned sample_limitations_add(struct profile *profile, const struct shortfalls *shortfalls);

#endif
