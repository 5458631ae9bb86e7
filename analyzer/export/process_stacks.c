#include "export/process_stacks.h"

static struct tally *tally_of(struct process_stacks *stacks, uint32_t process, uint32_t node)
{
    uint32_t place =
        id_map_intern(&stacks->places, id_pair(process, node), (uint32_t)stacks->list.count + 1);
    if (place > stacks->list.count)
        vec_push(&stacks->list, (struct process_stack){.process = process, .node = node});
    return &stacks->list.items[place - 1].tally;
}

static void add_counter(void *context, const struct image_view *view,
                        const struct seen_counter *seen)
{
    if (seen_counts(seen))
        seen_add_to(tally_of(context, view->process, seen->node), view, seen);
}

static void add_peak(void *stacks, const struct profile *profile)
{
    if (!profile)
        return;
    vec_each (stack, &profile->stacks)
        if (stack_sum(stack, SUM_PEAK_BYTES))
            tally_of(stacks, profile->peak_process, stack->node)->sums[SUM_PEAK_BYTES] =
                stack_sum(stack, SUM_PEAK_BYTES);
}

struct sink process_stacks_sink(struct process_stacks *stacks)
{
    return (struct sink){.context = stacks, .counter = add_counter, .end = add_peak};
}

void process_stacks_free(struct process_stacks *stacks)
{
    vec_each (stack, &stacks->list)
        tally_clear(&stack->tally);
    vec_free(&stacks->list);
    id_map_free(&stacks->places);
}
