/* Follows the unwind tables from a frame to its caller. libdw reads them; its own unwinder would
 * load every module anew for each process, and cannot tell a stack's end from a copy's. */
#ifndef RUN_SAMPLE_FRAME_RULES_H
#define RUN_SAMPLE_FRAME_RULES_H

#include "run/sample/walk.h"

enum step {
    STEP_CALLER,
    STEP_INTERRUPTED, /* from a signal's frame, so the pc is no return address */
    STEP_OUTERMOST,
    STEP_NO_RULES,
    STEP_LOST,
};

/* The first two move the walk's registers on. */
enum step frame_rules_step(struct walk *walk, struct code_spot place);

#endif
