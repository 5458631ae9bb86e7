/* Adds the samples of `record --cpu` to a profile, once the capture's images have been read. */
#ifndef MODEL_SAMPLES_H
#define MODEL_SAMPLES_H

#include "model/sink.h"

/* For one capture. It borrows all three. */
struct sample_sums *sample_sums_create(const struct scope *scope, struct stack_table *table,
                                       const struct sink *sink);
/* Takes over what contexts_end has left of an image's. */
void sample_sums_keep_contexts(struct sample_sums *sums, struct contexts *contexts);
/* Takes any record of the events file. `stacks` has taken it already. */
void sample_sums_take(struct sample_sums *sums, const struct image_stacks *stacks,
                      const struct record *record);
void sample_sums_finish(struct sample_sums *sums, const struct image_stacks *stacks);
/* Takes null. */
void sample_sums_free(struct sample_sums *sums);

#endif
