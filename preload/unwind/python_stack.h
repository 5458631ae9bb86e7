/* Puts a thread's Python frames between its native ones. It reads only the thread's own frames,
 * which stay as they are whether or not it has the GIL. */
#ifndef UNWIND_PYTHON_STACK_H
#define UNWIND_PYTHON_STACK_H

#include "unwind/python_hash.h"
#include "unwind/stack_cache.h"

/* A stack of both kinds, known by a hash of the native node and each frame's instruction. */
struct mixed_stack {
    uint64_t hash;
    struct known_stack stack;
};

/* A zeroed one is empty, but needs its `shown_state`. */
struct python_stacks {
    uint64_t *shown_state; /* where a sampler finds the thread's PyThreadState */
    struct mixed_stack *recent;
    unsigned recent_bits;
    uint32_t misses;
    struct outer_frames *outer; /* null until a stack is deep */
    /* The last stack that was put together, outermost first, and room for the next. */
    struct step *steps;
    size_t count, capacity;
    uint64_t era;
    struct known_stack passing;
};

/* For a stack whose node has NODE_IN_PYTHON. The result lasts until the next call, and its node
 * may be NO_STACK. */
struct known_stack *python_stack_capture(struct python_stacks *stacks, struct last_walk *last_walk,
                                         hook_frame frame, uint32_t native_node);
/* Gives back its memory. */
void python_stacks_release(struct python_stacks *stacks);

#endif
