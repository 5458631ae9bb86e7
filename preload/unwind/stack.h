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

/* Maps and touches the memory that its first stacks will need. */
static inline void unwinder_prepare(struct unwinder *unwinder)
{
    memo_prepare(&unwinder->memo);
    trail_prepare(&unwinder->trail);
}

#ifdef HEAPLOCK_CROSS_CHECK
/* Supplied by the test build: compares the node with a plain walk. */
void stack_cross_check(hook_frame frame, uint32_t node);
#else
#define stack_cross_check(frame, node) ((void)0)
#endif

/* The entry lasts until the next call. Its node is NO_STACK if the event has to be dropped. */
HOT_INLINE struct memo_entry *stack_capture(struct unwinder *unwinder, hook_frame frame)
{
    struct memo *memo = &unwinder->memo;
    struct memo_entry *entry = (void *)(memo->memory + *memo_family_slot(memo, frame));
    uint32_t agreed = LIKELY(entry->frame == frame) ? memo_agreement(entry, frame) : 0;
    if (UNLIKELY(agreed != MEMO_AGREES))
        entry = memo_search(memo, &unwinder->trail, frame, agreed);
    stack_cross_check(frame, entry->node);
    return entry;
}

#endif
