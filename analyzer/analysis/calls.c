#include "analysis/calls.h"

#include "base/id_map.h"

static bool is_outermost(const struct profile *profile, uint32_t node)
{
    uint32_t function = node_function_id(profile, node), outer = node_parent(profile, node);
    while (outer && node_function_id(profile, outer) != function)
        outer = node_parent(profile, outer);
    return !outer;
}

/* By node, its call's index plus one, or 0. Allocated. */
static uint32_t *list_calls(function_calls *calls, const struct profile *profile,
                            const bool *is_wanted)
{
    uint32_t *ids = xcalloc(profile->nodes.count, sizeof *ids);
    struct id_map known = {0};
    for (uint32_t node = 1; node < profile->nodes.count; node++) {
        uint32_t callee = node_function_id(profile, node);
        if (!is_wanted[callee] || !is_outermost(profile, node))
            continue;
        uint32_t caller = node_function_id(profile, node_caller(profile, node));
        ids[node] = id_map_intern(&known, id_pair(caller, callee), (uint32_t)calls->count + 1);
        if (ids[node] > calls->count)
            vec_push(calls, (struct function_call){.caller = caller, .callee = callee});
    }
    id_map_free(&known);
    return ids;
}

/* One sum at a time, to hold one figure for each node and not a tally. */
static void add_sum(function_calls *calls, const uint32_t *ids, const struct profile *profile,
                    enum tally_sum sum)
{
    int64_t *amounts = xcalloc(profile->nodes.count, sizeof *amounts);
    vec_each (stack, &profile->stacks)
        amounts[stack->node] = stack_sum(stack, sum);
    for (uint32_t node = (uint32_t)profile->nodes.count - 1; node > 0; node--) {
        sum_add(&amounts[node_parent(profile, node)], amounts[node]);
        if (ids[node])
            sum_add(&calls->items[ids[node] - 1].sums[sum], amounts[node]);
    }
    free(amounts);
}

function_calls calls_sum(const struct profile *profile, const bool *is_wanted)
{
    function_calls calls = {0};
    uint32_t *ids = list_calls(&calls, profile, is_wanted);
    for (int sum = 0; calls.count && sum < TALLY_SUMS; sum++)
        if (profile->totals.sums[sum] || profile->rises[sum])
            add_sum(&calls, ids, profile, sum);
    free(ids);
    return calls;
}
