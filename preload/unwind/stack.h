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

/* A stack is found in two steps, so that the usual case makes no call. This one may give null. */
HOT_INLINE struct known_stack *stack_guess(struct unwinder *unwinder, hook_frame frame)
{
    struct known_stack *guess = stack_cache_guess(&unwinder->cache, frame);
    if (guess)
        stack_cross_check(frame, guess->node & ~NODE_IN_PYTHON);
    return guess;
}

HOT_INLINE bool stack_is_complete(const struct known_stack *guess)
{
    return guess && !(guess->node & NODE_IN_PYTHON);
}

/* The result lasts until the next stack. Its node is NO_STACK if the event has to be dropped. */
HOT_INLINE struct known_stack *stack_complete(struct unwinder *unwinder, hook_frame frame,
                                              struct known_stack *stack)
{
    if (!stack) {
        stack = stack_cache_search(&unwinder->cache, &unwinder->last_walk, frame);
        stack_cross_check(frame, stack->node & ~NODE_IN_PYTHON);
    }
    if (stack->node & NODE_IN_PYTHON)
        return python_stack_capture(&unwinder->python, &unwinder->last_walk, frame, stack->node);
    return stack;
}

/* Both steps. */
struct known_stack *stack_capture(struct unwinder *unwinder, hook_frame frame);

#endif
