#include "run/inspect/reach.h"

#define UNSEEN (BLOCK_REACHED - 1)

typedef VEC(uint32_t) index_list;

struct block_graph block_graph_create(size_t count)
{
    return (struct block_graph){.count = count, .is_rooted = xcalloc(count, sizeof(bool))};
}

void block_graph_free(struct block_graph *graph)
{
    free(graph->is_rooted);
    vec_free(&graph->first_edges);
    vec_free(&graph->edges);
}

void block_graph_add(struct block_graph *graph, uint32_t from, uint32_t to)
{
    bool repeats = graph->first_edges.count == (size_t)from + 1 &&
                   graph->edges.items[graph->edges.count - 1] == to;
    if (repeats || from == to)
        return;
    while (graph->first_edges.count <= from)
        vec_push(&graph->first_edges, graph->edges.count);
    vec_push(&graph->edges, to);
}

static size_t first_edge(const struct block_graph *graph, size_t block)
{
    return block < graph->first_edges.count ? graph->first_edges.items[block] : graph->edges.count;
}

/* Gives a leader to a block, and to all that it leads to, unless they have one. */
static void flood(const struct block_graph *graph, uint32_t *leaders, uint32_t start,
                  uint32_t leader, index_list *pending)
{
    if (leaders[start] != UNSEEN)
        return;
    leaders[start] = leader;
    pending->count = 0;
    vec_push(pending, start);
    /* Breadth first, so that the cache misses of many blocks overlap. */
    for (size_t next = 0; next < pending->count; next++) {
        size_t block = pending->items[next];
        for (size_t edge = first_edge(graph, block); edge < first_edge(graph, block + 1); edge++) {
            uint32_t to = graph->edges.items[edge];
            if (leaders[to] == UNSEEN) {
                leaders[to] = leader;
                vec_push(pending, to);
            }
        }
    }
}

uint32_t *block_graph_leaders(const struct block_graph *graph)
{
    uint32_t *leaders = xcalloc(graph->count, sizeof *leaders);
    index_list pending = {0};
    for (size_t block = 0; block < graph->count; block++)
        leaders[block] = UNSEEN;
    for (uint32_t block = 0; block < graph->count; block++)
        if (graph->is_rooted[block])
            flood(graph, leaders, block, BLOCK_REACHED, &pending);
    /* No candidate leads to a later one. So, taken from the last, each that is still unseen hangs
     * from nothing. */
    index_list candidates = {0};
    for (uint32_t block = 0; block < graph->count; block++) {
        if (leaders[block] == UNSEEN)
            vec_push(&candidates, block);
        flood(graph, leaders, block, block, &pending);
    }
    for (size_t block = 0; block < graph->count; block++)
        leaders[block] = leaders[block] == BLOCK_REACHED ? BLOCK_REACHED : UNSEEN;
    for (size_t i = candidates.count; i-- > 0;)
        flood(graph, leaders, candidates.items[i], candidates.items[i], &pending);
    vec_free(&candidates);
    vec_free(&pending);
    return leaders;
}
