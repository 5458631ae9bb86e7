#include "model/open_waits.h"

#include <heaplock/format/wait_bucket.h>
#include <sys/param.h>

struct reckoning {
    const struct wait_graph *graph;
    const struct image_view *view;
    struct counter_sums *sums;
    bool *is_deadlocked; /* by wait */
};

/* Where the process ended, or recording first stopped. */
static uint64_t end_of(const struct surveyed_image *image, const struct open_wait_record *wait)
{
    uint64_t end_ns = image->process.end_ns;
    vec_each (stretch, &image->stretches)
        if ((!stretch->recording || stretch->failed) && stretch->start_ns > wait->start_ns)
            end_ns = MIN(end_ns, stretch->start_ns);
    return MAX(end_ns, wait->start_ns + 1);
}

static uint32_t name_of_hold(const struct wait_graph *graph, const struct held_record *hold)
{
    vec_each (wait, &graph->waits)
        if (!hold->lock && wait->record.address == hold->address)
            return wait->record.lock;
    return hold->lock;
}

static void add_deadlock(void *context, const uint32_t *waits, size_t count)
{
    const struct reckoning *reckoning = context;
    const struct wait_graph *graph = reckoning->graph;
    const struct image_view *view = reckoning->view;
    struct profile *profile = view->scope->profile;
    uint32_t cycle = (uint32_t)profile->deadlocked.count;
    for (size_t i = 0; i < count; i++) {
        const struct graph_wait *wait = &graph->waits.items[waits[i]];
        const struct open_wait_record *record = &wait->record;
        struct deadlocked_thread stuck = {
            .cycle = cycle,
            .thread = contexts_thread(view->contexts, record->context),
            .node = stack_table_node(view->stacks, record->node),
            .awaited_lock = wait_judge_lock(view->judge, record->lock).id,
            .wait_ns = end_of(view->image, record) - record->start_ns};
        vec_each (hold, &graph->holds)
            if (hold->thread == wait->thread && name_of_hold(graph, hold))
                vec_push(&stuck.holds, wait_judge_lock(view->judge, name_of_hold(graph, hold)).id);
        vec_push(&profile->deadlocked, stuck);
        reckoning->is_deadlocked[waits[i]] = true;
    }
}

/* A holder whose stack is not on record may at least be waiting somewhere. */
static uint64_t key_of_holder(const struct wait_graph *graph, const struct held_record *hold)
{
    const struct graph_wait *wait = hold->node ? NULL : wait_graph_wait_of(graph, hold->thread);
    return wait ? hl_key(wait->record.context, wait->record.node, HL_COUNTER_CAUSED)
                : hl_key(hold->context, hold->node, HL_COUNTER_CAUSED);
}

/* Only for the time of the holds that go on. Readers share it. */
static void charge_holders(const struct reckoning *reckoning, const struct graph_wait *wait,
                           uint64_t key, uint64_t end_ns)
{
    const struct wait_graph *graph = reckoning->graph;
    const struct open_wait_record *record = &wait->record;
    size_t holders = 0;
    for (const struct held_record *hold = NULL;
         (hold = wait_graph_next_obstacle(graph, wait, hold));)
        holders++;
    for (const struct held_record *hold = NULL;
         holders && (hold = wait_graph_next_obstacle(graph, wait, hold));) {
        uint64_t holder = key_of_holder(graph, hold);
        uint64_t ns = (end_ns - MIN(end_ns, MAX(record->start_ns, hold->start_ns))) / holders;
        if (!hl_key_node(holder) || !ns)
            continue;
        holder |= key & HL_KEY_WAIT_ONLY ? HL_KEY_WAIT_ONLY | hl_key_nature(key) : 0;
        counters_take_open(reckoning->sums,
                           &(struct hl_counter){hl_key_with_kind(key, HL_COUNTER_BLOCKED_BY),
                                                record->lock,
                                                hl_key_node(holder),
                                                {ns}},
                           end_ns);
        counters_take_open(reckoning->sums,
                           &(struct hl_counter){holder, record->lock, record->node, {ns}}, end_ns);
    }
}

void open_waits_count(const struct wait_graph *graph, const struct image_view *view,
                      struct counter_sums *sums)
{
    struct reckoning reckoning = {graph, view, sums, xcalloc(graph->waits.count, sizeof(bool))};
    wait_graph_find_cycles(graph, add_deadlock, &reckoning);
    vec_each (wait, &graph->waits) {
        const struct open_wait_record *record = &wait->record;
        uint64_t key = hl_key(record->context, record->node, HL_COUNTER_WAIT) | record->traits;
        if (reckoning.is_deadlocked[wait - graph->waits.items])
            key -= hl_key_nature(key); /* whatever it is, it is being used as a lock */
        uint64_t end_ns = end_of(view->image, record), wait_ns = end_ns - record->start_ns;
        counters_take_open(
            sums,
            &(struct hl_counter){
                key, record->lock | hl_wait_bucket(wait_ns) << HL_LOCK_BITS,
                .values =
                    {[HL_WAIT_COUNT] = 1, [HL_WAIT_NS] = wait_ns, [HL_WAIT_MAX_NS] = wait_ns}},
            end_ns);
        charge_holders(&reckoning, wait, key, end_ns);
    }
    free(reckoning.is_deadlocked);
}
