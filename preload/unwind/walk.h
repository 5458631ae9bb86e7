/* Walks a stack by cached rules, until it joins the thread's last walk. */
#ifndef UNWIND_WALK_H
#define UNWIND_WALK_H

#include "unwind/bounds.h"
#include "unwind/tree.h"

#include "heaplock/format/trace.h"

#define HOOK_FRAME() ARCH_HOOK_FRAME()
/* After a last call that is given the frame: as a jump, that call would overwrite it. */
#define KEEP_FRAME() __asm__ volatile("")

HOT_INLINE const uintptr_t *hook_return_slot(hook_frame frame)
{
    return arch_frame_record(frame) + 1;
}

/* Where the hook will return to. */
HOT_INLINE void *hook_caller(hook_frame frame)
{
    return (void *)arch_code_address(*hook_return_slot(frame));
}

#define NO_STACK UINT32_MAX /* the event has to be dropped */

/* Of a stack that is too deep. */
enum { KEPT_INNER_FRAMES = 256, KEPT_OUTER_FRAMES = HL_MAX_STACK_DEPTH - KEPT_INNER_FRAMES - 1 };

/* Every word that the last walk depended on, outermost first. If they still hold the same values,
 * the stack is the same. `count` is 0 after a walk that cannot be confirmed that way. */
struct last_walk {
    struct step *steps;
    size_t count, capacity;
    bool made_nodes;
    struct stack_bounds bounds;
};

/* Returns the stack's node, or NO_STACK. */
uint32_t walk_stack(struct last_walk *last_walk, hook_frame frame);
void last_walk_prepare(struct last_walk *last_walk);
/* Gives back what a deep stack made it take. */
void last_walk_shrink(struct last_walk *last_walk);

#endif
