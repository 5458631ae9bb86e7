#include "analysis/leaks.h"

#include "model/wrappers.h"

#include <sys/param.h>

size_t leaks_finish_ranking(ranking *list, enum metric metric, size_t top)
{
    if (metric != METRIC_LOST_BYTES && metric != METRIC_LOST_ALLOCS)
        return ranking_finish(list, top);
    size_t all = ranking_finish(list, SIZE_MAX);
    ranking ordered = {0};
    for (int indirect = 0; indirect < 2; indirect++)
        vec_each (row, list)
            if ((!row->tally || !row->tally->sums[SUM_DIRECTLY_LOST_BYTES]) == indirect)
                vec_push(&ordered, *row);
    vec_free(list);
    *list = ordered;
    list->count = MIN(all, top);
    return all;
}

bool leaks_set_runtime_apart(enum metric metric)
{
    return metric == METRIC_LEAKED_BYTES || metric == METRIC_LEAKED_ALLOCS;
}

static bool is_runtimes(const struct profile *profile, const struct stack *stack)
{
    return stack_sum(stack, SUM_LEAKED_ALLOCS) && !stack_sum(stack, SUM_LOST_ALLOCS) &&
           stack_is_runtimes_own(profile, stack->node);
}

static void add_leaks(struct tally *tally, const struct stack *stack, bool negated)
{
    static const enum tally_sum sums[] = {SUM_LEAKED_BYTES, SUM_LEAKED_ALLOCS};
    for (size_t i = 0; i < COUNT_OF(sums); i++) {
        uint64_t amount = (uint64_t)stack_sum(stack, sums[i]);
        sum_add(&tally->sums[sums[i]], (int64_t)(negated ? 0 - amount : amount));
    }
}

struct tally leaks_of_runtime(const struct profile *profile)
{
    struct tally tally = {0};
    vec_each (stack, &profile->stacks)
        if (is_runtimes(profile, stack))
            add_leaks(&tally, stack, false);
    return tally;
}

ranking leaks_rank_stacks(const struct profile *profile, enum metric metric)
{
    ranking list = rank_stacks(profile, metric);
    size_t kept = 0;
    vec_each (row, &list)
        if (!leaks_set_runtime_apart(metric) ||
            !is_runtimes(profile, &profile->stacks.items[row->id]))
            list.items[kept++] = *row;
    list.count = kept;
    return list;
}

struct tally *leaks_by_function(const struct profile *profile, bool inclusive)
{
    struct tally *tallies = xcalloc(profile->functions.count, sizeof *tallies);
    const struct stack **last_taken = xcalloc(profile->functions.count, sizeof *last_taken);
    for (size_t id = 0; id < profile->functions.count; id++)
        tallies[id] = inclusive ? *function_total(profile, &profile->functions.items[id])
                                : profile->functions.items[id].self;
    vec_each (stack, &profile->stacks) {
        uint32_t node = !is_runtimes(profile, stack) ? 0 : inclusive ? stack->node : stack->site;
        for (; node; node = inclusive ? node_parent(profile, node) : 0) {
            uint32_t function = node_function_id(profile, node);
            if (last_taken[function] != stack)
                add_leaks(&tallies[function], stack, true);
            last_taken[function] = stack;
        }
    }
    free(last_taken);
    return tallies;
}
