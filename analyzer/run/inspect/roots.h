/* Where a stopped subject may keep pointers, apart from its recorded blocks. That is everywhere but
 * the places known to hold only stale ones: the allocator's free memory, the dead parts of stacks,
 * and the recorder's own. So memory that nobody told us of errs towards finding nothing lost. */
#ifndef RUN_INSPECT_ROOTS_H
#define RUN_INSPECT_ROOTS_H

#include "run/inspect/halt.h"
#include "run/inspect/regions.h"

struct roots {
    VEC(struct extent) extents; /* in order and apart; they may have blocks in them */
    VEC(uint64_t) words;        /* from registers, and what the kernel keeps for the program */
};

/* If `cautious`, the heap may have unrecorded blocks in it, so all of that counts. */
struct roots roots_find(const struct subject *subject, const region_list *regions,
                        const struct halt *halt, bool cautious);
void roots_free(struct roots *roots);

#endif
