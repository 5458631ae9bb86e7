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

/* `is_caller` is by node. */
static void observe(struct conduct *conducts, bool *is_caller, const struct profile *profile,
                    const struct stack *stack, uint32_t farthest_call)
{
    int64_t allocs = stack_sum(stack, SUM_ALLOCS);
    uint32_t node = stack->node;
    while (node && is_allocator(profile, node))
        node = node_parent(profile, node);
    uint32_t caller = node_parent(profile, node);
    if (allocs <= 0 || !caller)
        return;
    is_caller[caller] = true;
    struct conduct *conduct = &conducts[node_function_id(profile, node)];
    if (conduct->does_more)
        return;
    double mean_bytes = (double)stack_sum(stack, SUM_BYTES) / (double)allocs;
    if (!conduct->caller) {
        conduct->caller = profile->nodes.items[caller].location;
        conduct->mean_bytes = mean_bytes;
    }
    conduct->has_several_callers |= conduct->caller != profile->nodes.items[caller].location;
    conduct->has_several_sizes |= fabs(conduct->mean_bytes - mean_bytes) >= 1;
    conduct->does_more |= node_location(profile, node)->into_function > farthest_call;
}

/* Whatever leads to another function's allocation does more than allocate. */
static void rule_out_callers(struct conduct *conducts, bool *is_caller,
                             const struct profile *profile)
{
    bool *calls_from = xcalloc(profile->locations.count, sizeof *calls_from);
    const struct node *nodes = profile->nodes.items;
    for (size_t node = profile->nodes.count; --node;)
        if (is_caller[node])
            is_caller[nodes[node].parent] = calls_from[nodes[node].location] = true;
    for (size_t i = 0; i < profile->locations.count; i++)
        conducts[profile->locations.items[i].function].does_more |= calls_from[i];
    free(calls_from);
}

static bool may_be_wrapper(const struct profile *profile, size_t function)
{
    return function && profile->functions.items[function].unnamed &&
           *profile->functions.items[function].module &&
           profile->index->roles.items[function] == ROLE_CODE;
}

static bool acts_as_wrapper(const struct conduct *conduct)
{
    return !conduct->does_more && conduct->has_several_callers && conduct->has_several_sizes;
}

/* Returns whether it found any. */
static bool find_level(struct profile *profile, uint32_t farthest_call)
{
    size_t count = profile->functions.count;
    struct conduct *conducts = xcalloc(count, sizeof *conducts);
    bool *is_caller = xcalloc(profile->nodes.count, sizeof *is_caller);
    bool may_find = false, found = false;
    for (size_t i = 0; i < count; i++) {
        conducts[i].does_more = !may_be_wrapper(profile, i);
        may_find |= !conducts[i].does_more;
    }
    for (size_t i = 0; may_find && i < profile->stacks.count; i++)
        observe(conducts, is_caller, profile, &profile->stacks.items[i], farthest_call);
    may_find = false;
    for (size_t i = 0; i < count; i++)
        may_find |= acts_as_wrapper(&conducts[i]);
    if (may_find)
        rule_out_callers(conducts, is_caller, profile);
    for (size_t i = 0; i < count; i++) {
        if (acts_as_wrapper(&conducts[i])) {
            profile->index->roles.items[i] = ROLE_PRIMITIVE;
            found = true;
        }
    }
    free(is_caller);
    free(conducts);
    return found;
}

void unnamed_wrappers_find(struct profile *profile)
{
    for (size_t level = 0; level < COUNT_OF(farthest_calls); level++)
        if (!find_level(profile, farthest_calls[level]))
            return;
}
