/* What flows through each function from each of its callers, as `site` counts it: by the outermost
 * call, so that a function's callers add up to its total under recursion. */
#ifndef ANALYSIS_CALLS_H
#define ANALYSIS_CALLS_H

#include "model/profile.h"

struct function_call {
    uint32_t caller, callee;
    int64_t sums[TALLY_SUMS];
};

typedef VEC(struct function_call) function_calls;

/* `is_wanted` is by function: only those are callees. */
function_calls calls_sum(const struct profile *profile, const bool *is_wanted);

#endif
