#include "model/unnamed_wrappers.h"

#include "model/names.h"

#include <math.h>

/* How far into its code a wrapper may make its call: to malloc, and to another wrapper. */
static const uint32_t farthest_calls[] = {256, 64};

struct conduct {
    bool does_more;
    uint32_t caller; /* the location of the first one */
    double mean_bytes;
    bool has_several_callers, has_several_sizes;
};

static bool is_allocator(const struct profile *profile, uint32_t node)
{
    enum role role = profile->index->roles.items[node_function_id(profile, node)];
    return role == ROLE_PRIMITIVE || role == ROLE_RUNTIME;
}

static void observe(struct conduct *conducts, const struct profile *profile,
                    const struct stack *stack, uint32_t farthest_call)
{
    const int64_t *sums = stack->tally.sums;
    uint32_t node = stack->node;
    while (node && is_allocator(profile, node))
        node = node_parent(profile, node);
    uint32_t caller = node_parent(profile, node);
    if (sums[SUM_ALLOCS] <= 0 || !caller)
        return;
    struct conduct *conduct = &conducts[node_function_id(profile, node)];
    double mean_bytes = (double)sums[SUM_BYTES] / (double)sums[SUM_ALLOCS];
    if (!conduct->caller) {
        conduct->caller = profile->nodes.items[caller].location;
        conduct->mean_bytes = mean_bytes;
    }
    conduct->has_several_callers |= conduct->caller != profile->nodes.items[caller].location;
    conduct->has_several_sizes |= fabs(conduct->mean_bytes - mean_bytes) >= 1;
    conduct->does_more |= node_location(profile, node)->into_function > farthest_call;
    for (; caller; caller = node_parent(profile, caller))
        conducts[node_function_id(profile, caller)].does_more = true;
}

static bool may_be_wrapper(const struct profile *profile, size_t function)
{
    return function && profile->functions.items[function].unnamed &&
           *profile->functions.items[function].module &&
           profile->index->roles.items[function] == ROLE_CODE;
}

void unnamed_wrappers_find(struct profile *profile)
{
    bool may_find = false;
    for (size_t i = 0; i < profile->functions.count; i++)
        may_find |= may_be_wrapper(profile, i);
    for (size_t level = 0; may_find && level < COUNT_OF(farthest_calls); level++) {
        struct conduct *conducts = xcalloc(profile->functions.count, sizeof *conducts);
        vec_each (stack, &profile->stacks)
            observe(conducts, profile, stack, farthest_calls[level]);
        may_find = false;
        for (size_t i = 0; i < profile->functions.count; i++) {
            if (may_be_wrapper(profile, i) && !conducts[i].does_more &&
                conducts[i].has_several_callers && conducts[i].has_several_sizes) {
                profile->index->roles.items[i] = ROLE_PRIMITIVE;
                may_find = true;
            }
        }
        free(conducts);
    }
}
