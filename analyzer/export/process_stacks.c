#include "export/process_stacks.h"

static struct tally *tally_of(struct process_stacks *stacks, uint32_t process, uint32_t node)
{
    uint32_t place =
        id_map_intern(&stacks->places, id_pair(process, node), (uint32_t)stacks->list.count + 1);
    if (place > stacks->list.count)
        vec_push(&stacks->list, (struct process_stack){.process = process, .node = node});
    return &stacks->list.items[place - 1].tally;
}

static void add_counter(void *context, const struct profile *profile,
                        const struct observed_counter *seen)
{
    if (seen->selected)
        tally_add_counter(tally_of(context, seen->process, seen->node), seen->counter,
                          profile->processes.items[seen->process].sample_bytes);
}

struct observer process_stacks_observer(struct process_stacks *stacks)
{
    return (struct observer){.context = stacks, .counter = add_counter};
}

/* The profile's peak is that of one process: the one whose own was highest. */
void process_stacks_add_peak(struct process_stacks *stacks, const struct profile *profile)
{
    const struct process *processes = profile->processes.items;
    uint32_t highest = 0;
    for (uint32_t i = 1; i < profile->processes.count; i++)
        if (processes[i].tally.sums[SUM_PEAK_BYTES] > processes[highest].tally.sums[SUM_PEAK_BYTES])
            highest = i;
    vec_each (stack, &profile->stacks)
        if (stack->tally.sums[SUM_PEAK_BYTES])
            tally_of(stacks, highest, stack->node)->sums[SUM_PEAK_BYTES] =
                stack->tally.sums[SUM_PEAK_BYTES];
}

void process_stacks_free(struct process_stacks *stacks)
{
    vec_each (stack, &stacks->list)
        tally_clear(&stack->tally);
    vec_free(&stacks->list);
    id_map_free(&stacks->places);
}
