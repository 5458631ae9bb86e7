#include "model/open_waits.h"

#include <heaplock/format/wait_bucket.h>
#include <sys/param.h>

enum { MOST_PIECES = 200000, LONG_WAIT_NS = 1000000 };

struct reckoning {
    const struct wait_graph *graph;
    const struct image_view *view;
    struct counter_sums *sums;
    const struct sink *sink;
    bool *is_deadlocked; /* by wait */
    uint64_t piece_ns;
};

static uint64_t end_of(const struct surveyed_image *image, const struct open_wait_record *wait)
{
    return MAX(image->process.end_ns, wait->start_ns + 1);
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

/* Some of a wait's time, and the key that it counts under. */
struct piece {
    const struct graph_wait *wait;
    uint64_t key, start_ns, end_ns;
};

/* Only for the time of the holds that go on. Readers share it. */
static void charge_holders(const struct reckoning *reckoning, struct piece piece)
{
    const struct wait_graph *graph = reckoning->graph;
    const struct open_wait_record *record = &piece.wait->record;
    const struct held_record *hold = NULL;
    size_t holders = 0;
    while ((hold = wait_graph_next_obstacle(graph, piece.wait, hold)))
        holders++;
    while (holders && (hold = wait_graph_next_obstacle(graph, piece.wait, hold))) {
        uint64_t holder = key_of_holder(graph, hold);
        if (!hl_key_node(holder) || hold->start_ns >= piece.end_ns)
            continue;
        uint64_t ns = (piece.end_ns - MAX(piece.start_ns, hold->start_ns)) / holders;
        holder |= piece.key & HL_KEY_WAIT_ONLY ? HL_KEY_WAIT_ONLY | hl_key_nature(piece.key) : 0;
        struct hl_counter blocked = {hl_key_with_kind(piece.key, HL_COUNTER_BLOCKED_BY),
                                     record->lock,
                                     hl_key_node(holder),
                                     {ns}};
        struct hl_counter caused = {holder, record->lock, record->node, {ns}};
        counters_take_open(reckoning->sums, &blocked, piece.start_ns);
        counters_take_open(reckoning->sums, &caused, piece.start_ns);
    }
}

/* No piece straddles an interval's edge or the range's. */
static uint64_t next_edge(const struct reckoning *reckoning, uint64_t time_ns, uint64_t limit_ns)
{
    const struct profile_capture *capture = scope_capture(reckoning->view->scope);
    uint64_t step_ns = reckoning->piece_ns - (time_ns - capture->start_ns) % reckoning->piece_ns;
    uint64_t edge_ns = time_ns + MIN(step_ns, limit_ns - time_ns);
    edge_ns = capture->from_ns > time_ns ? MIN(edge_ns, capture->from_ns) : edge_ns;
    return capture->to_ns > time_ns ? MIN(edge_ns, capture->to_ns) : edge_ns;
}

/* What was recorded of it within the range counts as one wait. */
static void count_in_pieces(const struct reckoning *reckoning, struct piece whole)
{
    const struct profile_capture *capture = scope_capture(reckoning->view->scope);
    uint32_t lock = whole.wait->record.lock;
    uint64_t selected_ns = 0, last_selected_ns = 0;
    vec_each (stretch, &reckoning->view->image->stretches) {
        uint64_t limit_ns =
            stretch->recording && !stretch->failed ? MIN(stretch->end_ns, whole.end_ns) : 0;
        struct piece piece = whole;
        for (piece.start_ns = MAX(stretch->start_ns, whole.start_ns); piece.start_ns < limit_ns;
             piece.start_ns = piece.end_ns) {
            piece.end_ns = next_edge(reckoning, piece.start_ns, limit_ns);
            uint64_t ns = piece.end_ns - piece.start_ns;
            counters_take_open(reckoning->sums,
                               &(struct hl_counter){piece.key, lock, .values[HL_WAIT_NS] = ns},
                               piece.start_ns);
            if (hl_key_nature(piece.key) != HL_NATURE_CONDITION)
                charge_holders(reckoning, piece);
            if (piece.start_ns >= capture->from_ns && piece.start_ns < capture->to_ns) {
                selected_ns += ns;
                last_selected_ns = piece.start_ns;
            }
        }
    }
    struct hl_counter once = {whole.key, lock | hl_wait_bucket(selected_ns) << HL_LOCK_BITS,
                              .values = {[HL_WAIT_COUNT] = 1, [HL_WAIT_MAX_NS] = selected_ns}};
    if (selected_ns)
        counters_take_open(reckoning->sums, &once, last_selected_ns);
}

static void show_wait(const struct reckoning *reckoning, struct piece whole)
{
    const struct wait_graph *graph = reckoning->graph;
    const struct open_wait_record *open = &whole.wait->record;
    const struct held_record *hold = wait_graph_next_obstacle(graph, whole.wait, NULL);
    uint64_t holder = hold ? key_of_holder(graph, hold) : 0;
    struct record record = {.tag = HL_RECORD_LONG_WAIT,
                            .long_wait = {open->context, open->node, open->lock, whole.start_ns,
                                          whole.end_ns - whole.start_ns, hl_key_context(holder),
                                          hl_key_node(holder), (uint32_t)hl_key_nature(whole.key)}};
    if (reckoning->sink->record && record.long_wait.duration_ns >= LONG_WAIT_NS &&
        wait_judge_long_wait(reckoning->view->judge, &record.long_wait))
        reckoning->sink->record(reckoning->sink->context, reckoning->view, &record);
}

static void count_wait(const struct reckoning *reckoning, const struct graph_wait *wait)
{
    const struct open_wait_record *record = &wait->record;
    uint64_t plain_key = hl_key(record->context, record->node, HL_COUNTER_WAIT);
    struct piece whole = {wait, plain_key | record->traits, record->start_ns,
                          end_of(reckoning->view->image, record)};
    if (record->retaking_ns > whole.start_ns && record->retaking_ns < whole.end_ns) {
        struct piece retaking = {wait, plain_key, record->retaking_ns, whole.end_ns};
        count_in_pieces(reckoning, retaking);
        show_wait(reckoning, retaking);
        whole.end_ns = record->retaking_ns;
    }
    /* A semaphore in a cycle is being used as a lock. */
    if (reckoning->is_deadlocked[wait - reckoning->graph->waits.items] &&
        !wait_is_on_condition(wait))
        whole.key -= hl_key_nature(whole.key);
    count_in_pieces(reckoning, whole);
    show_wait(reckoning, whole);
}

void open_waits_count(const struct wait_graph *graph, const struct image_view *view,
                      struct counter_sums *sums, const struct sink *sink)
{
    uint64_t interval_ns = MAX(view->image->process.interval_ns, 1), least_piece_ns = 0;
    vec_each (wait, &graph->waits) {
        uint64_t share_ns =
            (end_of(view->image, &wait->record) - wait->record.start_ns) / MOST_PIECES;
        least_piece_ns += MIN(share_ns, UINT64_MAX / 2 - least_piece_ns);
    }
    struct reckoning reckoning = {graph,
                                  view,
                                  sums,
                                  sink,
                                  xcalloc(graph->waits.count, sizeof(bool)),
                                  MAX(interval_ns, least_piece_ns)};
    wait_graph_find_cycles(graph, add_deadlock, &reckoning);
    vec_each (wait, &graph->waits)
        count_wait(&reckoning, wait);
    free(reckoning.is_deadlocked);
}
