#include "analysis/slices.h"

#include "base/id_map.h"

enum { FEW_SLICES = 20, MAX_LOADED_CELLS = 500000 };

struct collector {
    struct slices *slices;
    struct slices steps; /* the edges as given */
    segment_activities *segments;
    struct id_map segment_ids; /* by the name's address */
    struct loader *loader;
};

static size_t slice_count(const struct slices *slices)
{
    return slices->edges.count - 1;
}

static uint32_t slice_at(const struct slices *slices, uint64_t time_ns)
{
    size_t low = 0;
    for (size_t high = slices->edges.count ? slice_count(slices) : 0; high - low > 1;) {
        size_t middle = (low + high) / 2;
        if (slices->edges.items[middle].time_ns <= time_ns)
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

static struct slices with_same_edges(const struct slices *slices)
{
    struct slices copy = {0};
    vec_each (edge, &slices->edges)
        vec_push(&copy.edges, *edge);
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
    slices_each(cell, slices)
    {
        struct slice_key key = cell->key;
        key.slice = slice_at(&merged, slices->edges.items[key.slice].time_ns);
        tally_add(tally_at(&merged, key), &cell->tally);
    }
    slices_free(slices);
    *slices = merged;
}

static size_t entry_count(const struct slices *slices)
{
    size_t count = 0;
    slices_each(cell, slices) count +=
        1 + (cell->tally.waits ? cell->tally.waits->buckets.count : 0);
    return count;
}

void slices_shrink(struct slices *slices, size_t limit)
{
    while (slice_count(slices) > FEW_SLICES && entry_count(slices) > limit)
        merge_neighbours(slices);
}

struct slices slices_map_nodes(const struct slices *slices, const uint32_t *node_map)
{
    struct slices mapped = with_same_edges(slices);
    slices_each(cell, slices)
    {
        struct slice_key key = cell->key;
        key.node = node_map[key.node];
        key.holder = node_map[key.holder];
        tally_add(tally_at(&mapped, key), &cell->tally);
    }
    return mapped;
}

static void note_segment(struct collector *collector, const struct hl_counter *counter,
                         uint64_t time_ns)
{
    /* A free is counted in the segment that allocated the block, which may be long over. */
    if (hl_key_kind(counter->key) == HL_COUNTER_HEAP && !counter->values[HL_HEAP_ALLOCS])
        return;
    const char *name = loader_context_segment(collector->loader, hl_key_context(counter->key));
    if (!name)
        return;
    segment_activities *segments = collector->segments;
    uint32_t id =
        id_map_intern(&collector->segment_ids, (uintptr_t)name, (uint32_t)segments->count + 1);
    if (id > segments->count)
        vec_push(segments, (struct segment_activity){
                               name, xcalloc(slice_count(&collector->steps), sizeof(bool))});
    segments->items[id - 1].active[slice_at(&collector->steps, time_ns)] = true;
}

static void add_counter(void *context, const struct profile *profile,
                        const struct observed_counter *observed)
{
    struct collector *collector = context;
    struct slices *slices = collector->slices;
    if (!observed_counts(observed))
        return;
    const struct hl_counter *counter = observed->counter;
    uint64_t start_ns = profile->captures.items[0].start_ns;
    uint64_t time_ns = observed->time_ns > start_ns ? observed->time_ns - start_ns : 0;
    if (collector->segments && observed->selected)
        note_segment(collector, counter, time_ns);
    if (HASH_COUNT(slices->cells) > MAX_LOADED_CELLS)
        slices_shrink(slices, MAX_LOADED_CELLS / 2);

    struct slice_key key = {CELL_EVENTS, slice_at(slices, time_ns), observed->node, observed->lock,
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
        key.holder = loader_node(collector->loader, counter->extra);
        repeated.sums[SUM_WAIT_NS] = (int64_t)counter->values[0];
        break;
    default:
        observed_add_to(tally_at(slices, key), profile, observed);
        return;
    }
    tally_add(tally_at(slices, key), &repeated);
}

/* An image's records begin before its counters, so the loader is known in time. */
static void note_loader(void *context, struct loader *loader, uint32_t capture, uint32_t process,
                        const struct record *record)
{
    (void)capture, (void)process, (void)record;
    ((struct collector *)context)->loader = loader;
}

static void add_peak(struct slices *slices, const struct profile *profile)
{
    vec_each (stack, &profile->stacks) {
        struct tally part = {.sums[SUM_PEAK_BYTES] = stack->tally.sums[SUM_PEAK_BYTES]};
        if (!tally_is_empty(&part))
            tally_add(tally_at(slices, (struct slice_key){.node = stack->node}), &part);
    }
}

struct profile *slices_load(struct slices *slices, segment_activities *segments, const char *path,
                            struct load_options options, struct error *error)
{
    struct collector collector = {slices, with_same_edges(slices), .segments = segments};
    options.observer =
        &(struct observer){.context = &collector, .counter = add_counter, .record = note_loader};
    struct profile *profile = profile_load(&path, 1, &options, error);
    if (profile)
        add_peak(slices, profile);
    slices_free(&collector.steps);
    id_map_free(&collector.segment_ids);
    return profile;
}

void slices_free(struct slices *slices)
{
    struct slice_cell *cell = slices->cells;
    HASH_CLEAR(hh, slices->cells);
    while (cell) {
        struct slice_cell *next = cell->hh.next;
        tally_clear(&cell->tally);
        free(cell);
        cell = next;
    }
    vec_free(&slices->edges);
}

void segment_activities_free(segment_activities *segments)
{
    vec_each (segment, segments)
        free(segment->active);
    vec_free(segments);
}
