/* Which stack words a walk may read. Wrong unwind tables and guesses must not crash the target. */
#ifndef UNWIND_BOUNDS_H
#define UNWIND_BOUNDS_H

#include "sys/base.h"

struct stack_bounds {
    uintptr_t low, top;    /* of the thread's own stack, as far down as it is known to go */
    uintptr_t guard;       /* an unreadable page below it, once found */
    uintptr_t probed_page; /* elsewhere; good for one walk */
};

/* For the calling thread. */
void bounds_start(struct stack_bounds *bounds, bool is_main_thread);
/* Call before each walk, with its innermost address. */
void bounds_begin_walk(struct stack_bounds *bounds, uintptr_t address);
bool bounds_probe(struct stack_bounds *bounds, uintptr_t address);

HOT_INLINE bool bounds_are_own(const struct stack_bounds *bounds, const uintptr_t *slot)
{
    return (uintptr_t)slot - bounds->low < bounds->top - bounds->low;
}

HOT_INLINE bool bounds_allow(struct stack_bounds *bounds, const uintptr_t *slot)
{
    return LIKELY(bounds_are_own(bounds, slot)) || bounds_probe(bounds, (uintptr_t)slot);
}

#endif
