/* The prefix tree of all stacks. A stack's id is its innermost node. */
#ifndef UNWIND_TREE_H
#define UNWIND_TREE_H

#include "sys/base.h"

/* One word that a walk read from the stack. */
struct step {
    const uintptr_t *slot;
    uintptr_t value;
    uint32_t frame; /* the frame that it adds to the stack, or 0 */
    uint32_t node;  /* the stack so far, from the outermost step */
    uint32_t depth; /* likewise, in frames */
    bool is_return_address;
    bool in_generated_code; /* the stack so far ends there */
    uint16_t words_to_sp;   /* from a return address, to the stack pointer that goes with it */
};

enum tree_result { TREE_FAILED, TREE_KNOWN, TREE_GREW };

/* Sets the node of each step, outermost first, below `parent`. Locks only to add nodes. */
enum tree_result tree_extend(uint32_t parent, struct step *steps, size_t count);

#endif
