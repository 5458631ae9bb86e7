/* Chooses which readings a digest keeps: a few for the timeline, and those that a figure of the
 * whole run depends on, such as the highest RSS. */
#ifndef RUN_FOLD_THINNING_H
#define RUN_FOLD_THINNING_H

#include "run/fold/draft.h"
#include "run/fold/grid.h"

struct thinning *thinning_create(const struct survey *survey, const struct grid *grid);
void thinning_free(struct thinning *thinning);

/* Show a file's records to the first, and then in the same order to the second, which encodes those
 * that stay. A record that is no reading always does. */
void thinning_weigh(struct thinning *thinning, const struct record *record);
void thinning_put(struct thinning *thinning, const struct record *record, byte_buffer *out);

#endif
