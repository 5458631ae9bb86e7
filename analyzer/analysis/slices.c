#include "analysis/slices.h"

#include <math.h>

enum { FEW_SLICES = 20, ENOUGH_SLICES = 80 };

static size_t slice_count(const struct slices *slices)
{
    return slices->edges.count - 1;
}

uint32_t slice_at(const slice_edges *edges, uint64_t time_ns)
{
    size_t low = 0;
    for (size_t high = edges->count ? edges->count - 1 : 0; high - low > 1;) {
        size_t middle = (low + high) / 2;
        if (edges->items[middle].time_ns <= time_ns)
            low = middle;
        else
            high = middle;
    }
    return (uint32_t)low;
}

slice_edges slice_edges_copy(const slice_edges *edges)
{
    slice_edges copy = {0};
    vec_each (edge, edges)
        vec_push(&copy, *edge);
    return copy;
}

struct tally *slices_tally(struct slices *slices, struct slice_key key)
{
    struct slice_cell *cell = NULL;
    key.owner = owners_resolve(&slices->owners, key.owner);
    HASH_FIND(hh, slices->cells, &key, sizeof key, cell);
    if (!cell) {
        cell = xcalloc(1, sizeof *cell);
        cell->key = key;
        HASH_ADD(hh, slices->cells, key, sizeof key, cell);
    }
    return &cell->tally;
}

static void free_cell(struct slice_cell *cell)
{
    tally_clear(&cell->tally);
    free(cell);
}

/* Takes the edges, which must be among the present ones. */
static void regroup(struct slices *slices, slice_edges edges)
{
    struct slices old = {.edges = slices->edges, .cells = slices->cells};
    slices->edges = edges;
    slices->cells = NULL;
    hash_each (cell, old.cells) {
        struct slice_key key = cell->key;
        key.slice = slice_at(&edges, old.edges.items[key.slice].time_ns);
        tally_add(slices_tally(slices, key), &cell->tally);
    }
    slices_free(&old);
}

/* Drops every second edge, sparing named ones while they are the fewer. */
static void merge_neighbours(struct slices *slices)
{
    size_t named = 0, droppable = 0;
    vec_each (edge, &slices->edges)
        named += edge->rank != EDGE_PLAIN;
    enum edge_rank spared = named * 4 < slices->edges.count * 3 ? EDGE_NAMED : EDGE_PINNED;
    slice_edges edges = {0};
    vec_each (edge, &slices->edges)
        if (edge->rank >= spared || droppable++ % 2)
            vec_push(&edges, *edge);
    regroup(slices, edges);
}

/* An owner's weight is its share of each sum, added up. */
static bool pool_owners(struct slices *slices, size_t least)
{
    double wholes[TALLY_SUMS] = {0}, *weights = xcalloc(slices->owners.all.count, sizeof *weights);
    hash_each (cell, slices->cells)
        for (int sum = 0; sum < TALLY_SUMS; sum++)
            wholes[sum] += fabs((double)cell->tally.sums[sum]);
    hash_each (cell, slices->cells)
        for (int sum = 0; sum < TALLY_SUMS; sum++)
            weights[cell->key.owner] += fabs((double)cell->tally.sums[sum]) / fmax(wholes[sum], 1);
    bool has_pooled = owners_pool_lightest(&slices->owners, weights, least);
    if (has_pooled)
        regroup(slices, slice_edges_copy(&slices->edges));
    free(weights);
    return has_pooled;
}

static size_t entry_count(const struct slices *slices)
{
    size_t count = 0;
    hash_each (cell, slices->cells)
        count += 1 + (cell->tally.waits ? cell->tally.waits->buckets.count : 0);
    return count;
}

void slices_shrink(struct slices *slices, size_t limit, size_t least_owners)
{
    while (entry_count(slices) > limit) {
        if (slice_count(slices) <= ENOUGH_SLICES && pool_owners(slices, least_owners))
            continue;
        if (slice_count(slices) <= FEW_SLICES)
            return;
        merge_neighbours(slices);
    }
}

struct slices slices_map_nodes(const struct slices *slices, const uint32_t *node_map)
{
    struct slices mapped = {slice_edges_copy(&slices->edges), owners_copy(&slices->owners), NULL};
    hash_each (cell, slices->cells) {
        struct slice_key key = cell->key;
        key.node = node_map[key.node];
        key.holder = node_map[key.holder];
        tally_add(slices_tally(&mapped, key), &cell->tally);
    }
    return mapped;
}

void slices_free(struct slices *slices)
{
    hash_free_all(slices->cells, free_cell);
    vec_free(&slices->edges);
    owners_free(&slices->owners);
}
