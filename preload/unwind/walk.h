/* Walks a stack by cached rules, until it joins the thread's last walk. */
#ifndef UNWIND_WALK_H
#define UNWIND_WALK_H

#include "unwind/bounds.h"
#include "unwind/tree.h"

/* The frame of the hook that the target called: frame[0] is its caller's rbp, frame[1] the return
 * address, and the caller's stack starts at frame[2]. */
typedef const uintptr_t *hook_frame;
#define HOOK_FRAME() ((hook_frame)__builtin_frame_address(0))
/* After a last call that is given the frame: as a jump, that call would overwrite it. */
#define KEEP_FRAME() __asm__ volatile("")

#define NO_STACK UINT32_MAX /* the event has to be dropped */

/* Every word that the last walk depended on, outermost first. If they still hold the same values,
 * the stack is the same. `count` is 0 after a walk that cannot be confirmed that way. */
struct trail {
    struct step *steps;
    size_t count, capacity;
    bool made_nodes;
    struct stack_bounds bounds;
};

/* Returns the stack's node, or NO_STACK. */
uint32_t walk_stack(struct trail *trail, hook_frame frame);
void trail_prepare(struct trail *trail);
/* Gives back what a deep stack made it take. */
void trail_shrink(struct trail *trail);

#endif
