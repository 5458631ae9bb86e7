/* Drafts the digest of a file, from all that it has before its `stop_offset`. Each reads that
 * twice, and leaves any damage noted in the file. */
#ifndef RUN_FOLD_MERGE_H
#define RUN_FOLD_MERGE_H

#include "run/fold/thinning.h"

struct merge {
    struct source_file *file;
    const struct grid *grid;
    struct thinning *thinning;
    struct draft *draft;
};

void merge_image(struct merge merge);
void merge_events(struct merge merge);

#endif
