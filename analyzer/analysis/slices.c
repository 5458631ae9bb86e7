#include "analysis/slices.h"

#include "base/id_map.h"

#include <sys/param.h>

enum { FEW_SLICES = 20, MAX_LOADED_CELLS = 500000, MAX_NAMED_EDGES = 1000 };

struct collector {
    struct slices *slices;
    struct activities *activities;
    const struct timeline *timeline;
    struct id_map segment_ids; /* by the name's address */
};

static size_t slice_count(const struct slices *slices)
{
    return slices->edges.count - 1;
}

static uint32_t slice_at(const slice_edges *edges, uint64_t time_ns)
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

static struct tally *tally_at(struct slices *slices, struct slice_key key)
{
    struct slice_cell *cell = NULL;
    HASH_FIND(hh, slices->cells, &key, sizeof key, cell);
    if (!cell) {
        cell = xcalloc(1, sizeof *cell);
        cell->key = key;
        HASH_ADD(hh, slices->cells, key, sizeof key, cell);
    }
    return &cell->tally;
}

static slice_edges copy_edges(const slice_edges *edges)
{
    slice_edges copy = {0};
    vec_each (edge, edges)
        vec_push(&copy, *edge);
    return copy;
}

/* Drops every second edge, sparing named ones while they are the fewer. */
static void merge_neighbours(struct slices *slices)
{
    size_t named = 0, droppable = 0;
    vec_each (edge, &slices->edges)
        named += edge->named;
    bool spare_named = named * 4 < slices->edges.count * 3;

    struct slices merged = {0};
    for (size_t i = 0; i < slices->edges.count; i++) {
        struct slice_edge edge = slices->edges.items[i];
        if (i == 0 || i == slice_count(slices) || (spare_named && edge.named) || droppable++ % 2)
            vec_push(&merged.edges, edge);
    }
    hash_each (cell, slices->cells) {
        struct slice_key key = cell->key;
        key.slice = slice_at(&merged.edges, slices->edges.items[key.slice].time_ns);
        tally_add(tally_at(&merged, key), &cell->tally);
    }
    struct slices unmerged = *slices;
    *slices = merged;
    slices_free(&unmerged);
}

static size_t entry_count(const struct slices *slices)
{
    size_t count = 0;
    hash_each (cell, slices->cells)
        count += 1 + (cell->tally.waits ? cell->tally.waits->buckets.count : 0);
    return count;
}

void slices_shrink(struct slices *slices, size_t limit)
{
    while (slice_count(slices) > FEW_SLICES && entry_count(slices) > limit)
        merge_neighbours(slices);
}

struct slices slices_map_nodes(const struct slices *slices, const uint32_t *node_map)
{
    struct slices mapped = {.edges = copy_edges(&slices->edges)};
    hash_each (cell, slices->cells) {
        struct slice_key key = cell->key;
        key.node = node_map[key.node];
        key.holder = node_map[key.holder];
        tally_add(tally_at(&mapped, key), &cell->tally);
    }
    return mapped;
}

static int by_time(const void *left, const void *right)
{
    const struct slice_edge *a = left, *b = right;
    return a->time_ns == b->time_ns ? b->named - a->named : a->time_ns > b->time_ns ? 1 : -1;
}

/* Unsorted, and some may be outside the timeline. */
static slice_edges inner_edges(const struct timeline *timeline)
{
    slice_edges edges = {0};
    vec_each (interval, &timeline->total.intervals)
        if (!interval->starts_stalled)
            vec_push(&edges, (struct slice_edge){interval->start_ns, false});
    const timeline_spans *phases = &timeline_leading_process(timeline)->phases;
    for (size_t i = 0; i < MIN(phases->count, MAX_NAMED_EDGES); i++)
        vec_push(&edges, (struct slice_edge){phases->items[i].start_ns, true});
    for (size_t i = 0; i < MIN(timeline->commands.count, MAX_NAMED_EDGES); i++)
        vec_push(&edges, (struct slice_edge){timeline->commands.items[i].time_ns, true});
    return edges;
}

static void lay_edges(void *context, const struct scope *scope)
{
    (void)scope;
    struct collector *collector = context;
    const struct timeline *timeline = collector->timeline ?: &(struct timeline){0};
    slice_edges *edges = &collector->slices->edges, inner = inner_edges(timeline);
    vec_sort(&inner, by_time);
    vec_push(edges, (struct slice_edge){timeline->from_ns, true});
    vec_each (edge, &inner)
        if (edge->time_ns > edges->items[edges->count - 1].time_ns &&
            edge->time_ns < timeline_end_ns(timeline))
            vec_push(edges, *edge);
    vec_push(edges, (struct slice_edge){timeline_end_ns(timeline), true});
    vec_free(&inner);
    if (collector->activities)
        collector->activities->steps = copy_edges(edges);
}

static void note_segment(struct collector *collector, const struct image_view *view,
                         const struct hl_counter *counter, uint64_t time_ns)
{
    /* A free is counted in the segment that allocated the block, which may be long over. */
    if (hl_key_kind(counter->key) == HL_COUNTER_HEAP && !counter->values[HL_HEAP_ALLOCS])
        return;
    const char *name = contexts_segment(view->contexts, hl_key_context(counter->key));
    if (!name)
        return;
    struct activities *activities = collector->activities;
    uint32_t id = id_map_intern(&collector->segment_ids, (uintptr_t)name,
                                (uint32_t)activities->segments.count + 1);
    if (id > activities->segments.count)
        vec_push(&activities->segments,
                 (struct segment_activity){name, xcalloc(activities->steps.count, sizeof(bool))});
    activities->segments.items[id - 1].active[slice_at(&activities->steps, time_ns)] = true;
}

static void add_counter(void *context, const struct image_view *view,
                        const struct seen_counter *seen)
{
    struct collector *collector = context;
    struct slices *slices = collector->slices;
    if (!seen_counts(seen))
        return;
    const struct hl_counter *counter = seen->counter;
    uint64_t time_ns = seen->time_ns - MIN(seen->time_ns, view->scope->survey->start_ns);
    if (collector->activities && seen->selected)
        note_segment(collector, view, counter, time_ns);
    if (HASH_COUNT(slices->cells) > MAX_LOADED_CELLS)
        slices_shrink(slices, MAX_LOADED_CELLS / 2);

    struct slice_key key = {CELL_EVENTS, slice_at(&slices->edges, time_ns), seen->node, seen->lock,
                            .holder = 0};
    struct tally repeated = {0};
    switch (hl_key_kind(counter->key)) {
    case HL_COUNTER_SEGMENT:
    case HL_COUNTER_TRIPWIRE:
        return;
    case HL_COUNTER_OUTER_LOCK:
        key.kind = CELL_OUTER_LOCK;
        repeated.sums[SUM_LOCKED_ALLOCS] = (int64_t)counter->values[HL_HEAP_ALLOCS];
        repeated.sums[SUM_LOCKED_BYTES] = (int64_t)counter->values[HL_HEAP_BYTES];
        break;
    case HL_COUNTER_BLOCKED_BY:
        key.kind = CELL_BLOCKED_BY;
        key.holder = stack_table_node(view->stacks, counter->extra);
        repeated.sums[SUM_WAIT_NS] = (int64_t)counter->values[0];
        break;
    default:
        seen_add_to(tally_at(slices, key), view, seen);
        return;
    }
    tally_add(tally_at(slices, key), &repeated);
}

static void add_peak(struct slices *slices, const struct profile *profile)
{
    vec_each (stack, &profile->stacks) {
        struct tally part = {.sums[SUM_PEAK_BYTES] = stack->tally.sums[SUM_PEAK_BYTES]};
        if (!tally_is_empty(&part))
            tally_add(tally_at(slices, (struct slice_key){.node = stack->node}), &part);
    }
}

static void end_load(void *context, const struct profile *profile)
{
    struct collector *collector = context;
    if (profile)
        add_peak(collector->slices, profile);
    id_map_free(&collector->segment_ids);
    free(collector);
}

struct feed slices_feed(struct slices *slices, struct activities *activities,
                        const struct timeline *timeline, const struct filter *filter)
{
    struct collector *collector = xcalloc(1, sizeof *collector);
    *collector =
        (struct collector){.slices = slices, .activities = activities, .timeline = timeline};
    return (struct feed){.filter = filter,
                         .sink = {collector, lay_edges, add_counter, .end = end_load}};
}

static void free_cell(struct slice_cell *cell)
{
    tally_clear(&cell->tally);
    free(cell);
}

void slices_free(struct slices *slices)
{
    hash_free_all(slices->cells, free_cell);
    vec_free(&slices->edges);
}

void activities_free(struct activities *activities)
{
    vec_each (segment, &activities->segments)
        free(segment->active);
    vec_free(&activities->segments);
    vec_free(&activities->steps);
}
