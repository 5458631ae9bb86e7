/* From a hook's frame to the id of its caller's stack. */
#ifndef UNWIND_STACK_H
#define UNWIND_STACK_H

#include "unwind/memo.h"

struct unwinder {
    struct memo memo;
    struct trail trail;
};

static inline void unwinder_forget(struct unwinder *unwinder)
{
    memo_clear(&unwinder->memo);
    unwinder->trail.count = 0;
}

#ifdef HEAPLOCK_CROSS_CHECK
/* Supplied by the test build: compares the node with a plain walk, and returns it. */
uint32_t stack_cross_check(hook_frame frame, uint32_t node);
#else
#define stack_cross_check(frame, node) (node)
#endif

/* Returns the stack's node, or NO_STACK. */
HOT_INLINE uint32_t stack_capture(struct unwinder *unwinder, hook_frame frame)
{
    struct memo *memo = &unwinder->memo;
    const struct memo_entry *entry = (void *)(memo->memory + *memo_family_slot(memo, frame));
    uint32_t agreed = 0;
    if (LIKELY(entry->frame == frame)) {
        agreed = memo_agreement(entry, frame);
        if (LIKELY(agreed == entry->count))
            return stack_cross_check(frame, entry->node);
    }
    return stack_cross_check(frame, memo_search(memo, &unwinder->trail, frame, agreed));
}

#endif
