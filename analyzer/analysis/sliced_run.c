#include "analysis/sliced_run.h"

#include <sys/param.h>

enum {
    MAX_LOADED_CELLS = 500000,
    LEAST_LOADED_OWNERS = 64,
    MAX_NAMED_EDGES = 1000,
    MAX_WAITS = 5000,
    MAX_ACTIVE_SEGMENTS = 1000,
};

/* What one stack, thread and segment have of the heap of the image being read. */
struct holding {
    struct slice_key key;
    int64_t bytes;
};

struct collector {
    struct sliced_run *run;
    const struct timeline *timeline;
    const uint64_t *pinned_ns;
    const struct profile *profile;
    struct id_map segment_ids;
    size_t cell_limit;

    uint32_t image;
    VEC(struct holding) holdings;
    struct id_map holding_ids;
};

static uint64_t since_start(const struct collector *collector, uint64_t time_ns)
{
    return time_ns - MIN(time_ns, collector->profile->captures.items->start_ns);
}

static int by_time(const void *left, const void *right)
{
    const struct slice_edge *a = left, *b = right;
    return a->time_ns == b->time_ns  ? (int)b->rank - (int)a->rank
           : a->time_ns > b->time_ns ? 1
                                     : -1;
}

static bool is_in_stall(const struct profile *profile, uint64_t time_ns)
{
    vec_each (process, &profile->processes)
        if (process_stall_at(profile, process, profile->captures.items->start_ns + time_ns))
            return true;
    return false;
}

/* Unsorted, and some may be outside the timeline. */
static slice_edges inner_edges(const struct collector *collector, const struct timeline *timeline)
{
    slice_edges edges = {0};
    vec_each (interval, &timeline->total.intervals)
        if (!interval->starts_stalled)
            vec_push(&edges, (struct slice_edge){interval->start_ns, EDGE_PLAIN});
    const timeline_spans *phases = &timeline_leading_process(timeline)->phases;
    for (size_t i = 0; i < MIN(phases->count, MAX_NAMED_EDGES); i++)
        vec_push(&edges, (struct slice_edge){phases->items[i].start_ns, EDGE_NAMED});
    for (size_t i = 0; i < MIN(timeline->commands.count, MAX_NAMED_EDGES); i++)
        vec_push(&edges, (struct slice_edge){timeline->commands.items[i].time_ns, EDGE_NAMED});
    for (size_t i = 0; collector->pinned_ns && i < MOST_PINNED_EDGES; i++)
        if (!is_in_stall(collector->profile, collector->pinned_ns[i]))
            vec_push(&edges, (struct slice_edge){collector->pinned_ns[i], EDGE_PINNED});
    return edges;
}

/* Merged time is one slice, or several of them are. */
static void keep_merged_time_whole(slice_edges *edges, const struct survey *survey)
{
    vec_each (edge, edges) {
        const struct merged_time *cut =
            merged_time_cut_at(&survey->merged, survey->start_ns + edge->time_ns);
        if (cut)
            edge->time_ns = cut->first_ns - MIN(cut->first_ns, survey->start_ns);
    }
}

static void lay_edges(void *context, const struct scope *scope)
{
    struct collector *collector = context;
    struct sliced_run *run = collector->run;
    const struct timeline *timeline = collector->timeline ?: &(struct timeline){0};
    collector->profile = scope->profile;
    slice_edges *edges = &run->slices.edges, inner = inner_edges(collector, timeline);
    keep_merged_time_whole(&inner, scope->survey);
    vec_sort(&inner, by_time);
    vec_push(edges, (struct slice_edge){timeline->from_ns, EDGE_PINNED});
    vec_each (edge, &inner)
        if (edge->time_ns > edges->items[edges->count - 1].time_ns &&
            edge->time_ns < timeline_end_ns(timeline))
            vec_push(edges, *edge);
    vec_push(edges, (struct slice_edge){timeline_end_ns(timeline), EDGE_PINNED});
    vec_free(&inner);
    run->steps = slice_edges_copy(edges);
    vec_extend_to(&run->segments, 1);
    owners_catch_up(&run->slices.owners, scope->profile);
}

static uint32_t owner_of(struct collector *collector, const struct image_view *view,
                         uint32_t context)
{
    struct owners *owners = &collector->run->slices.owners;
    uint32_t thread = contexts_thread(view->contexts, context);
    if (thread >= owners->of_threads.count)
        owners_catch_up(owners, collector->profile);
    return owners->of_threads.items[thread];
}

static uint32_t segment_of(struct collector *collector, const struct image_view *view,
                           uint32_t context)
{
    const struct image_segment *segments = view->contexts->segments.items;
    struct sliced_run *run = collector->run;
    VEC(uint32_t) names = {0};
    for (uint32_t at = view->contexts->all.items[context].segment; at; at = segments[at].parent)
        vec_push(&names, segments[at].segment);
    uint32_t path = 0;
    while (names.count) {
        uint32_t parent = path, name = names.items[--names.count];
        path = id_map_intern(&collector->segment_ids, id_pair(parent, name),
                             (uint32_t)run->segments.count);
        if (path == run->segments.count)
            vec_push(
                &run->segments,
                (struct segment_path){
                    parent, collector->profile->segments.items[name - 1].name,
                    path < MAX_ACTIVE_SEGMENTS ? xcalloc(run->steps.count, sizeof(bool)) : NULL});
    }
    vec_free(&names);
    return path;
}

static void note_activity(struct sliced_run *run, uint32_t segment,
                          const struct hl_counter *counter, uint64_t time_ns)
{
    /* A free is counted in the segment that allocated the block, which may be long over. */
    if (hl_key_kind(counter->key) == HL_COUNTER_HEAP && !counter->values[HL_HEAP_ALLOCS])
        return;
    for (; segment; segment = run->segments.items[segment].parent)
        if (run->segments.items[segment].active)
            run->segments.items[segment].active[slice_at(&run->steps, time_ns)] = true;
}

static void shift_heap(struct collector *collector, struct slice_key key, uint64_t time_ns,
                       int64_t bytes)
{
    struct slices *slices = &collector->run->slices;
    if (!collector->timeline || !bytes || time_ns >= timeline_end_ns(collector->timeline))
        return;
    key.kind = time_ns < collector->timeline->from_ns ? CELL_EARLIER_HEAP : key.kind;
    key.slice = slice_at(&slices->edges, time_ns);
    sum_add(&slices_tally(slices, key)->sums[SUM_GROWTH_BYTES], bytes);
}

static void release_holdings(struct collector *collector)
{
    vec_each (holding, &collector->holdings) {
        const struct process *image = &collector->profile->processes.items[collector->image];
        holding->key.kind = image->ending == PROCESS_EXECED ? CELL_HEAP_SHIFT : CELL_EXITED_HEAP;
        if (image->ending != PROCESS_RUNNING)
            shift_heap(collector, holding->key, since_start(collector, image->end_ns),
                       (int64_t) - (uint64_t)holding->bytes);
    }
    collector->holdings.count = 0;
    id_map_free(&collector->holding_ids);
}

static void follow_heap(struct collector *collector, const struct image_view *view,
                        const struct seen_counter *seen, struct slice_key key)
{
    const struct hl_counter *counter = seen->counter;
    uint64_t bytes = counter->values[HL_HEAP_BYTES],
             net = bytes - counter->values[HL_HEAP_FREED_BYTES],
             growth = (seen->selected ? bytes : 0) + (uint64_t)seen->shrinkage.bytes;
    key.kind = CELL_HEAP_SHIFT;
    key.lock = 0;
    shift_heap(collector, key, since_start(collector, seen->time_ns), (int64_t)(net - growth));
    if (view->process != collector->image)
        release_holdings(collector);
    collector->image = view->process;
    if (!net || !collector->timeline)
        return;
    uint32_t id =
        id_map_intern(&collector->holding_ids, id_pair(hl_key_context(counter->key), key.node),
                      (uint32_t)collector->holdings.count + 1);
    if (id > collector->holdings.count)
        vec_push(&collector->holdings, (struct holding){.key = key});
    sum_add(&collector->holdings.items[id - 1].bytes, (int64_t)net);
}

static void add_to_cell(struct slices *slices, const struct image_view *view,
                        const struct seen_counter *seen, struct slice_key key)
{
    const struct hl_counter *counter = seen->counter;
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
        repeated.sums[counter_is_other_wait(counter) ? SUM_OTHER_WAIT_NS : SUM_WAIT_NS] =
            (int64_t)counter->values[0];
        break;
    default:
        seen_add_to(slices_tally(slices, key), view, seen);
        return;
    }
    tally_add(slices_tally(slices, key), &repeated);
}

static void add_counter(void *context, const struct image_view *view,
                        const struct seen_counter *seen)
{
    struct collector *collector = context;
    struct slices *slices = &collector->run->slices;
    if (HASH_COUNT(slices->cells) > collector->cell_limit) {
        slices_shrink(slices, MAX_LOADED_CELLS / 2, LEAST_LOADED_OWNERS);
        collector->cell_limit = MAX(MAX_LOADED_CELLS, (size_t)2 * HASH_COUNT(slices->cells));
    }
    uint64_t time_ns = since_start(collector, seen->time_ns);
    uint32_t place = hl_key_context(seen->counter->key);
    struct slice_key key = {CELL_EVENTS,
                            slice_at(&slices->edges, time_ns),
                            seen->node,
                            seen->lock,
                            .owner = owner_of(collector, view, place),
                            .segment = segment_of(collector, view, place)};
    if (hl_key_kind(seen->counter->key) == HL_COUNTER_HEAP)
        follow_heap(collector, view, seen, key);
    if (seen->selected)
        note_activity(collector->run, key.segment, seen->counter, time_ns);
    if (seen_counts(seen))
        add_to_cell(slices, view, seen, key);
}

static int longest_first(const void *left, const void *right)
{
    const struct long_wait *a = left, *b = right;
    return (a->duration_ns < b->duration_ns) - (a->duration_ns > b->duration_ns);
}

static void keep_longest_waits(struct sliced_run *run)
{
    vec_sort(&run->waits, longest_first);
    run->waits.count = MIN(run->waits.count, MAX_WAITS);
}

static void add_wait(void *context, const struct image_view *view, const struct record *record)
{
    struct collector *collector = context;
    const struct long_wait_record *wait = &record->long_wait;
    if (record->tag != HL_RECORD_LONG_WAIT || !collector->timeline)
        return;
    const struct profile_capture *capture = scope_capture(view->scope);
    struct scoped_name lock = wait_judge_lock(view->judge, wait->lock);
    if (!lock.selected || !stack_table_selects(view->stacks, wait->node) ||
        !contexts_select(view->contexts, wait->context) || wait->start_ns >= capture->to_ns ||
        wait->start_ns + wait->duration_ns <= capture->from_ns)
        return;
    struct sliced_run *run = collector->run;
    struct long_wait kept = {
        since_start(collector, wait->start_ns),
        wait->duration_ns,
        .lock = lock.id,
        .owner = owner_of(collector, view, wait->context),
        .segment = segment_of(collector, view, wait->context),
        .node = stack_table_node(view->stacks, wait->node),
        .holder_owner = wait->holder_context ? owner_of(collector, view, wait->holder_context) : 0,
        .holder_node = stack_table_node(view->stacks, wait->holder_node)};
    vec_push(&run->waits, kept);
    run->wait_count++;
    if (run->waits.count >= (size_t)2 * MAX_WAITS)
        keep_longest_waits(run);
}

static void add_peak(struct slices *slices, const struct profile *profile)
{
    vec_each (stack, &profile->stacks) {
        int64_t bytes = stack_sum(stack, SUM_PEAK_BYTES);
        if (!bytes)
            continue;
        struct slice_key key = {.node = stack->node,
                                .owner = slices->owners.of_images.items[profile->peak_process]};
        sum_add(&slices_tally(slices, key)->sums[SUM_PEAK_BYTES], bytes);
    }
}

static void end_load(void *context, const struct profile *profile)
{
    struct collector *collector = context;
    if (profile) {
        owners_catch_up(&collector->run->slices.owners, profile);
        release_holdings(collector);
        add_peak(&collector->run->slices, profile);
        keep_longest_waits(collector->run);
    }
    id_map_free(&collector->segment_ids);
    id_map_free(&collector->holding_ids);
    vec_free(&collector->holdings);
    free(collector);
}

struct feed sliced_run_feed(struct sliced_run *run, const struct timeline *timeline,
                            const uint64_t pinned_ns[MOST_PINNED_EDGES],
                            const struct filter *filter)
{
    struct collector *collector = xcalloc(1, sizeof *collector);
    *collector = (struct collector){run, timeline, pinned_ns, .cell_limit = MAX_LOADED_CELLS};
    return (struct feed){.filter = filter,
                         .sink = {collector, lay_edges, add_counter, add_wait, .end = end_load},
                         .profile = &run->profile};
}

void sliced_run_free(struct sliced_run *run)
{
    profile_free(run->profile);
    slices_free(&run->slices);
    vec_free(&run->steps);
    vec_each (segment, &run->segments)
        free(segment->active);
    vec_free(&run->segments);
    vec_free(&run->waits);
}
