/* From a hook's frame to the id of its caller's stack. */
#ifndef UNWIND_STACK_H
#define UNWIND_STACK_H

#include "unwind/python_stack.h"

struct unwinder {
    struct stack_cache cache;
    struct last_walk last_walk;
    struct python_stacks python;
};

static inline void unwinder_forget(struct unwinder *unwinder)
{
    stack_cache_clear(&unwinder->cache);
    unwinder->last_walk.count = 0;
    python_stacks_release(&unwinder->python);
}

/* Gives back what a busy thread made it take. */
static inline void unwinder_shrink(struct unwinder *unwinder)
{
    stack_cache_release(&unwinder->cache);
    last_walk_shrink(&unwinder->last_walk);
    python_stacks_release(&unwinder->python);
}

/* Maps and touches the memory that its first stacks will need. */
static inline void unwinder_prepare(struct unwinder *unwinder)
{
    stack_cache_prepare(&unwinder->cache);
    last_walk_prepare(&unwinder->last_walk);
}

#ifdef HEAPLOCK_CROSS_CHECK
/* Supplied by the test build: compares the node with a plain walk. */
void stack_cross_check(hook_frame frame, uint32_t node);
#else
#define stack_cross_check(frame, node) ((void)0)
#endif

/* The entry lasts until the next call. Its node is NO_STACK if the event has to be dropped. */
HOT_INLINE struct cached_stack *stack_capture(struct unwinder *unwinder, hook_frame frame)
{
    struct stack_cache *cache = &unwinder->cache;
    struct cached_stack *entry = (void *)(cache->memory + *stack_cache_family_slot(cache, frame));
    uint32_t agreed = LIKELY(entry->frame == frame) ? stack_cache_agreement(entry, frame) : 0;
    if (UNLIKELY(agreed != STACK_CACHE_AGREES))
        entry = stack_cache_search(cache, &unwinder->last_walk, frame, agreed);
    stack_cross_check(frame, entry->node & ~NODE_IN_PYTHON);
    if (UNLIKELY(entry->node & NODE_IN_PYTHON))
        return python_stack_capture(&unwinder->python, &unwinder->last_walk, frame, entry->node);
    return entry;
}

#endif
