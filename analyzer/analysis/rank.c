#include "analysis/rank.h"

#include <math.h>

void ranking_add(ranking *list, const struct profile *profile, enum metric metric,
                 struct ranked item, bool only_nonzero)
{
    if (tally_is_empty(item.tally))
        return;
    item.value = metric_value(profile, item.tally, metric);
    if (!only_nonzero || fabs(metric_value(profile, item.tally, metric_table[metric].base)) > 0)
        vec_push(list, item);
}

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    int order = (a->value < b->value) - (a->value > b->value);
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : (a->id > b->id) - (a->id < b->id);
}

size_t ranking_finish(ranking *list, size_t top)
{
    size_t count = list->count;
    vec_sort(list, compare_ranked);
    list->count = count < top ? count : top;
    return count;
}

ranking rank_functions(const struct profile *profile, enum metric metric, bool inclusive)
{
    ranking list = {0};
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        const struct function *function = &profile->functions.items[id];
        ranking_add(&list, profile, metric,
                    (struct ranked){id, function->name,
                                    inclusive ? function_total(profile, function) : &function->self,
                                    0},
                    true);
    }
    return list;
}

ranking rank_stacks(const struct profile *profile, enum metric metric)
{
    ranking list = {0};
    for (uint32_t id = 0; id < profile->stacks.count; id++) {
        const struct stack *stack = &profile->stacks.items[id];
        if (fabs(stack_metric_value(profile, stack, metric_table[metric].base)) > 0)
            vec_push(&list, (struct ranked){
                                id, node_function(profile, stack_owner(stack, metric))->name,
                                stack->tally.wide, stack_metric_value(profile, stack, metric)});
    }
    return list;
}

struct part *breakdown_add(struct breakdown *breakdown, uint32_t function, uint32_t node,
                           double weight, const struct tally *tally)
{
    vec_extend_to(&breakdown->by_function, (size_t)function + 1);
    if (!breakdown->by_function.items[function]) {
        vec_push(&breakdown->parts, (struct part){.function = function, .node = node});
        breakdown->by_function.items[function] = (uint32_t)breakdown->parts.count;
    }
    struct part *part = &breakdown->parts.items[breakdown->by_function.items[function] - 1];
    tally_add(&part->tally, tally);
    if (weight > part->node_weight) {
        part->node_weight = weight;
        part->node = node;
    }
    return part;
}

ranking breakdown_rank(const struct breakdown *breakdown, const struct profile *profile,
                       enum metric metric, size_t top)
{
    ranking list = {0};
    for (uint32_t id = 0; id < breakdown->parts.count; id++) {
        const struct part *part = &breakdown->parts.items[id];
        ranking_add(
            &list, profile, metric,
            (struct ranked){id, profile->functions.items[part->function].name, &part->tally, 0},
            true);
    }
    ranking_finish(&list, top);
    return list;
}

void breakdown_free(struct breakdown *breakdown)
{
    vec_each (part, &breakdown->parts)
        tally_clear(&part->tally);
    vec_free(&breakdown->parts);
    vec_free(&breakdown->by_function);
}

uint32_t *heaviest_stacks(const struct profile *profile, enum metric metric)
{
    uint32_t *nodes = xcalloc(profile->functions.count, sizeof *nodes);
    double *weights = xcalloc(profile->functions.count, sizeof *weights);
    vec_each (stack, &profile->stacks) {
        double weight = fabs(stack_metric_value(profile, stack, metric_table[metric].base));
        if (weight == 0)
            continue;
        uint32_t function = node_function_id(profile, stack_owner(stack, metric));
        if (weight > weights[function]) {
            weights[function] = weight;
            nodes[function] = stack->node;
        }
    }
    free(weights);
    return nodes;
}
