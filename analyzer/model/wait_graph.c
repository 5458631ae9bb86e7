#include "model/wait_graph.h"

void wait_graph_add_wait(struct wait_graph *graph, struct open_wait_record wait, uint32_t thread)
{
    vec_push(&graph->waits, (struct graph_wait){wait, thread});
    if (thread)
        id_map_intern(&graph->waits_by_thread, thread, (uint32_t)graph->waits.count);
}

static int compare_holds(const void *left, const void *right)
{
    const struct held_record *a = left, *b = right;
    if (a->address != b->address)
        return a->address > b->address ? 1 : -1;
    return (a->thread > b->thread) - (a->thread < b->thread);
}

static int compare_ages(const void *left, const void *right)
{
    const struct open_wait_record *a = *(const struct open_wait_record *const *)left;
    const struct open_wait_record *b = *(const struct open_wait_record *const *)right;
    return (a->start_ns < b->start_ns) - (a->start_ns > b->start_ns);
}

/* A thread is shown waiting until it is back in the recorder, by when it may be the owner. One that
 * waits for a lock of its own saw itself as the owner from the start. */
static bool has_just_got_it(const struct wait_graph *graph, const struct open_wait_record *sighting)
{
    const struct graph_wait *own = wait_graph_wait_of(graph, sighting->owner);
    return own && own->record.address == sighting->address && own->record.owner != sighting->owner;
}

/* A hold is not on record if it was not sampled, or began in a pause. Then the newest waiter's
 * sight of the owner counts: an older one may have seen it just as it let go. */
void wait_graph_finish(struct wait_graph *graph)
{
    struct id_map held = {0};
    VEC(const struct open_wait_record *) newest_first = {0};
    vec_each (hold, &graph->holds)
        id_map_intern(&held, hold->address, 1);
    vec_each (wait, &graph->waits)
        if (!(wait->record.traits & HL_KEY_WAIT_ONLY))
            vec_push(&newest_first, &wait->record);
    vec_sort(&newest_first, compare_ages);
    vec_each (wait, &newest_first) {
        const struct open_wait_record *record = *wait;
        if (record->owner && !id_map_find(&held, record->address) &&
            !has_just_got_it(graph, record))
            vec_push(&graph->holds, (struct held_record){.thread = record->owner,
                                                         .lock = record->lock,
                                                         .address = record->address});
        id_map_intern(&held, record->address, 1);
    }
    vec_free(&newest_first);
    id_map_free(&held);
    vec_sort(&graph->holds, compare_holds);
}

void wait_graph_free(struct wait_graph *graph)
{
    vec_free(&graph->waits);
    vec_free(&graph->holds);
    id_map_free(&graph->waits_by_thread);
}

static size_t first_hold_of(const struct wait_graph *graph, uint64_t address)
{
    size_t low = 0;
    for (size_t high = graph->holds.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (graph->holds.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct held_record *wait_graph_next_obstacle(const struct wait_graph *graph,
                                                   const struct graph_wait *wait,
                                                   const struct held_record *previous)
{
    const struct open_wait_record *record = &wait->record;
    if (!(record->flags & HL_WAIT_NEEDS_HOLDER))
        return NULL;
    for (size_t i = previous ? (size_t)(previous - graph->holds.items) + 1
                             : first_hold_of(graph, record->address);
         i < graph->holds.count && graph->holds.items[i].address == record->address; i++) {
        const struct held_record *hold = &graph->holds.items[i];
        uint32_t traits = wait_is_on_condition(wait) ? 0 : record->traits;
        if (!(hold->traits & traits & HL_KEY_READ_SIDE) &&
            !((hold->traits ^ traits) & HL_KEY_WAIT_ONLY))
            return hold;
    }
    return NULL;
}

const struct graph_wait *wait_graph_wait_of(const struct wait_graph *graph, uint32_t thread)
{
    uint32_t found = id_map_find(&graph->waits_by_thread, thread);
    return found ? &graph->waits.items[found - 1] : NULL;
}

/* A depth-first search, with a stack of its own since a chain of threads may be long. */
void wait_graph_find_cycles(const struct wait_graph *graph,
                            void (*found)(void *context, const uint32_t *waits, size_t count),
                            void *context)
{
    struct visit {
        const struct held_record *last_followed;
        size_t depth; /* on the path, from 1; 0 while it is not on it */
        bool seen;
    } *visits = xcalloc(graph->waits.count, sizeof *visits);
    uint32_t *path = xcalloc(graph->waits.count, sizeof *path);
    for (size_t root = 0, depth = 0; depth || root < graph->waits.count;) {
        const struct graph_wait *next = depth ? NULL : &graph->waits.items[root++];
        if (depth) {
            struct visit *top = &visits[path[depth - 1]];
            top->last_followed = wait_graph_next_obstacle(
                graph, &graph->waits.items[path[depth - 1]], top->last_followed);
            if (top->last_followed)
                next = wait_graph_wait_of(graph, top->last_followed->thread);
            else
                visits[path[--depth]].depth = 0;
        }
        if (!next || next->record.flags & HL_WAIT_HAS_DEADLINE)
            continue;
        struct visit *visit = &visits[next - graph->waits.items];
        if (visit->depth) {
            size_t first = visit->depth - 1;
            found(context, path + first, depth - first);
            while (depth > first)
                visits[path[--depth]].depth = 0;
        } else if (!visit->seen) {
            path[depth++] = (uint32_t)(next - graph->waits.items);
            *visit = (struct visit){.depth = depth, .seen = true};
        }
    }
    free(path);
    free(visits);
}
