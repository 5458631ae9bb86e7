#include "model/inspections.h"

#include <sys/param.h>

struct image_ids {
    const struct image_view *view;
    size_t nodes;
};

/* A live capture's events may be ahead of its traces, and a damaged one's may be anything. */
static uint32_t known_node(struct image_ids ids, uint32_t node)
{
    return node < ids.nodes ? node : 0;
}

static uint64_t key_of(struct image_ids ids, uint32_t context, uint32_t node,
                       enum hl_counter_kind kind)
{
    return hl_key(context < ids.view->contexts->all.count ? context : 0, known_node(ids, node),
                  kind);
}

/* It is looked at just after its end. */
static uint64_t within_life(const struct process *process, uint64_t time_ns)
{
    return process->ending == PROCESS_RUNNING
               ? time_ns
               : MAX(process->start_ns, MIN(time_ns, process->end_ns - 1));
}

static void count_resident(struct image_ids ids, struct counter_sums *sums)
{
    const struct surveyed_image *image = ids.view->image;
    const struct stretch *stretch = image->stretches.items;
    vec_each (change, &image->resident_changes) {
        uint64_t key = key_of(ids, change->context, change->node, HL_COUNTER_RESIDENT);
        uint64_t time_ns = within_life(&image->process, change->time_ns);
        while (stretch->end_ns <= time_ns && stretch->end_ns != UINT64_MAX)
            stretch++;
        counters_take_resident_growth(
            sums, &(struct hl_counter){key, .values[HL_RESIDENT_GROWTH_BYTES] = change->bytes},
            time_ns, ids.view->scope->phases[stretch->phase]);
        if (change->time_ns <= image->process.memory.time_ns)
            counters_take_open(
                sums, &(struct hl_counter){key, .values[HL_RESIDENT_BYTES] = change->bytes},
                time_ns);
    }
}

/* What hangs from a directly lost block is suppressed with it. */
static void count_lost(struct image_ids ids, struct counter_sums *sums)
{
    const struct surveyed_image *image = ids.view->image;
    vec_each (lost, &image->lost) {
        if (stack_table_suppresses(ids.view->stacks, known_node(ids, lost->node)) ||
            stack_table_suppresses(ids.view->stacks, known_node(ids, lost->leader_node)))
            continue;
        struct hl_counter counter = {
            key_of(ids, lost->context, lost->node, HL_COUNTER_LOST) | lost->size_class,
            .values = {[HL_LOST_ALLOCS] = lost->allocs,
                       [HL_LOST_BYTES] = lost->bytes,
                       [HL_LOST_DIRECTLY_BYTES] = lost->is_direct ? lost->bytes : 0}};
        counters_take_open(sums, &counter,
                           within_life(&image->process, image->process.leak_check.time_ns));
    }
}

void inspections_count(const struct image_view *view, struct counter_sums *sums, size_t nodes)
{
    count_resident((struct image_ids){view, nodes}, sums);
    count_lost((struct image_ids){view, nodes}, sums);
}
