/* A profile's stacks with their lines dropped, for formats whose frames are only names. */
#ifndef EXPORT_FUNCTION_STACKS_H
#define EXPORT_FUNCTION_STACKS_H

#include "model/profile.h"

struct function_stack {
    uint32_t node; /* any one of the stacks merged */
    struct tally tally;
};

typedef VEC(struct function_stack) function_stacks;
typedef VEC(uint32_t) function_path;

/* Merges the stacks that pass through the same functions. */
function_stacks function_stacks_of(const struct profile *profile);
void function_stacks_free(function_stacks *stacks);

/* Replaces the contents of `path` with a stack's functions, outermost first; at least one. */
void function_path_of(const struct profile *profile, uint32_t node, function_path *path);

#endif
