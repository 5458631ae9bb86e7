/* The native frames of a snapshot. */
#ifndef RUN_SAMPLE_UNWIND_H
#define RUN_SAMPLE_UNWIND_H

#include "run/sample/walk.h"

enum { MOST_NATIVE_FRAMES = 2048 };

struct native_frame {
    struct code_spot place;
    uint64_t pc, sp;
    bool was_interrupted; /* by a signal, whose handler the frames before it belong to */
};

struct native_stack {
    size_t count;
    bool is_whole;
    struct native_frame frames[MOST_NATIVE_FRAMES]; /* innermost first */
};

/* For a walk that has only the fields before its registers. */
void unwind(struct walk walk, struct native_stack *stack);

#endif
