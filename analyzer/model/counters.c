#include "model/counters.h"

#include "model/counter_pool.h"
#include "model/thread_time.h"

#include <sys/param.h>

/* Finds the item with this key in a vector, or appends the one given. */
#define FIND_OR_ADD(vec, map, key, ...)                                                            \
    ({                                                                                             \
        uint32_t id_ = id_map_intern(map, key, (uint32_t)(vec)->count + 1);                        \
        if (id_ > (vec)->count)                                                                    \
            vec_push(vec, __VA_ARGS__);                                                            \
        &(vec)->items[id_ - 1];                                                                    \
    })

/* Allocations of one kind whose innermost lock --lock does not select, though one held around it
 * may be. */
struct nested_allocations {
    struct hl_counter inner;
    uint64_t outer_allocs, outer_bytes;
};

struct counter_sums {
    const struct image_view *view;
    struct peak_sums *peaks;
    const struct sink *sink;
    struct id_map lock_uses, lock_pairs, waker_pairs, class_locks, tripwire_hits;
    uint64_t wait_ns, suppressed_bytes;

    /* Of the image. */
    struct profile *profile;
    uint64_t sample_bytes;
    bool keeps_all_blocks;
    struct tick_range ticks;
    struct thread_time time;
    VEC(struct nested_allocations) nested;
    struct id_map nested_ids;
    struct counter_pool pool; /* empty between records */
};

/* What is the same for all the counters of one record. */
struct counted_tick {
    uint64_t time_ns;
    bool in_range;
    bool has_open_waits;
    struct scoped_name phase;
};

struct counter_sums *counter_sums_create(const struct image_view *view, struct peak_sums *peaks,
                                         const struct sink *sink)
{
    struct counter_sums *sums = xcalloc(1, sizeof *sums);
    sums->view = view;
    sums->peaks = peaks;
    sums->sink = sink;
    return sums;
}

void counter_sums_free(struct counter_sums *sums)
{
    id_map_free(&sums->lock_uses);
    id_map_free(&sums->lock_pairs);
    id_map_free(&sums->waker_pairs);
    id_map_free(&sums->class_locks);
    id_map_free(&sums->tripwire_hits);
    free(sums);
}

uint64_t counter_sums_wait_ns(const struct counter_sums *sums)
{
    return sums->wait_ns;
}

uint64_t counter_sums_suppressed_bytes(const struct counter_sums *sums)
{
    return sums->suppressed_bytes;
}

void counters_begin_image(struct counter_sums *sums)
{
    const struct image_view *view = sums->view;
    sums->profile = view->scope->profile;
    sums->sample_bytes = view->image->process.sample_bytes;
    sums->keeps_all_blocks = selection_keeps_all_blocks(view->scope->selection);
    sums->ticks = scope_ticks(view->scope, view->image);
    sums->time = (struct thread_time){0};
}

static struct scoped_name lock_of(const struct counter_sums *sums, const struct hl_counter *counter)
{
    return wait_judge_lock(sums->view->judge, hl_detail_lock(counter->detail));
}

static unsigned size_class_of(const struct hl_counter *counter)
{
    return counter->key & HL_KEY_CLASS_MASK;
}

static struct image_context *context_of(struct counter_sums *sums, const struct hl_counter *counter)
{
    return &sums->view->contexts->all.items[hl_key_context(counter->key)];
}

static struct lock_use *lock_use_of(struct counter_sums *sums, const struct hl_counter *counter)
{
    uint32_t lock = lock_of(sums, counter).id;
    uint32_t node = stack_table_node(sums->view->stacks, hl_key_node(counter->key));
    return FIND_OR_ADD(&sums->profile->lock_uses, &sums->lock_uses, id_pair(lock, node),
                       (struct lock_use){.lock = lock, .node = node});
}

static void add_to_stack_and_context(struct counter_sums *sums, const struct hl_counter *counter)
{
    uint32_t stack = stack_table_stack(sums->view->stacks, hl_key_node(counter->key));
    uint64_t sample_bytes = sums->sample_bytes;
    compact_tally_add_counter(&sums->profile->stacks.items[stack].tally, counter, sample_bytes);
    tally_add_counter(&context_of(sums, counter)->tally, counter, sample_bytes);
}

/* A block is freed without regard to locks, so a lock's tally has only what was allocated. */
static void add_locked_allocations(struct counter_sums *sums, const struct hl_counter *counter)
{
    int64_t *locked = lock_use_of(sums, counter)->tally.sums;
    sum_add(&locked[SUM_ALLOCS], (int64_t)counter->values[HL_HEAP_ALLOCS]);
    sum_add(&locked[SUM_LOCKED_ALLOCS], (int64_t)counter->values[HL_HEAP_ALLOCS]);
    sum_add(&locked[SUM_BYTES], (int64_t)counter->values[HL_HEAP_BYTES]);
    sum_add(&locked[SUM_LOCKED_BYTES], (int64_t)counter->values[HL_HEAP_BYTES]);
}

static void add_to_size_class(struct counter_sums *sums, const struct hl_counter *counter)
{
    if (size_class_of(counter) < HL_SIZE_CLASSES)
        tally_add_counter(&sums->profile->size_classes[size_class_of(counter)], counter,
                          sums->sample_bytes);
}

static void add_allocations(struct counter_sums *sums, const struct hl_counter *counter)
{
    add_to_stack_and_context(sums, counter);
    add_to_size_class(sums, counter);
}

/* Sampling error cancels when a block is both allocated and freed in the selected time. Otherwise
 * the free brings an error of its own. */
static struct amount shrinkage_of(const struct counter_sums *sums, const struct hl_counter *counter,
                                  bool allocated_in_phase)
{
    struct amount shrinkage =
        amount_of(counter, (int64_t)-counter->values[HL_HEAP_FREED_BYTES], sums->sample_bytes);
    if (!allocated_in_phase || sums->ticks.first)
        shrinkage.variance = -shrinkage.variance;
    return shrinkage;
}

/* A free is keyed by the phase that allocated the block, but every mark starts a tick, so the tick
 * tells the phase in which it was made. */
static void add_frees(struct counter_sums *sums, const struct hl_counter *counter, uint32_t phase)
{
    struct profile *profile = sums->profile;
    struct image_context *context = context_of(sums, counter);
    struct amount shrinkage = shrinkage_of(sums, counter, context->phase_selected);
    amount_add(&context->shrinkage, shrinkage);
    if (size_class_of(counter) < HL_SIZE_CLASSES)
        tally_add_amount(&profile->size_classes[size_class_of(counter)], SUM_GROWTH_BYTES,
                         shrinkage);
    if (phase)
        tally_add_amount(&profile->phases.items[phase - 1].tally, SUM_GROWTH_BYTES,
                         shrinkage_of(sums, counter, context->phase == phase));
}

static struct nested_allocations *nested_of(struct counter_sums *sums,
                                            const struct hl_counter *counter)
{
    uint64_t key = counter->key & ~(hl_key(0, 0, HL_COUNTER_OUTER_LOCK) | HL_KEY_SUPPRESSED);
    return FIND_OR_ADD(&sums->nested, &sums->nested_ids, key,
                       (struct nested_allocations){.inner = {.key = key}});
}

/* With --lock, an allocation counts once if any lock held around it is selected. */
static void note_nested(struct counter_sums *sums, const struct hl_counter *counter)
{
    struct nested_allocations *nested = nested_of(sums, counter);
    if (hl_key_kind(counter->key) == HL_COUNTER_OUTER_LOCK) {
        nested->outer_allocs += counter->values[HL_HEAP_ALLOCS];
        nested->outer_bytes += counter->values[HL_HEAP_BYTES];
    } else {
        nested->inner.detail = counter->detail;
        nested->inner.values[HL_HEAP_ALLOCS] += counter->values[HL_HEAP_ALLOCS];
        nested->inner.values[HL_HEAP_BYTES] += counter->values[HL_HEAP_BYTES];
    }
}

void counters_end_image(struct counter_sums *sums)
{
    vec_each (nested, &sums->nested) {
        uint64_t *values = nested->inner.values;
        values[HL_HEAP_ALLOCS] = MIN(values[HL_HEAP_ALLOCS], nested->outer_allocs);
        values[HL_HEAP_BYTES] = MIN(values[HL_HEAP_BYTES], nested->outer_bytes);
        if (values[HL_HEAP_ALLOCS])
            add_allocations(sums, &nested->inner);
    }
    vec_free(&sums->nested);
    id_map_free(&sums->nested_ids);
    thread_time_settle(&sums->time, sums->view->image);
    scope_process(sums->view->scope, sums->view->image)->time = sums->time;
}

static void add_lock_event(struct counter_sums *sums, const struct hl_counter *counter)
{
    struct profile *profile = sums->profile;
    struct lock_use *use = lock_use_of(sums, counter);
    add_to_stack_and_context(sums, counter);
    tally_add_counter(&use->tally, counter, 0);
    struct lock *lock = &profile->locks.items[use->lock];
    if (lock->kind == HL_LOCK_RWLOCK)
        tally_add_counter(counter->key & HL_KEY_READ_SIDE ? &lock->read_side : &lock->write_side,
                          counter, 0);
    if (counter_is_other_wait(counter)) {
        struct hl_counter as_wait = *counter;
        as_wait.key = hl_key_with_kind(counter->key, HL_COUNTER_WAIT);
        tally_add_counter(&lock->other_waits, &as_wait, 0);
    }
    unsigned size_class = size_class_of(counter);
    if (counter->key & HL_KEY_IN_ALLOCATOR && size_class < HL_SIZE_CLASSES) {
        struct class_lock *inside =
            FIND_OR_ADD(&profile->class_locks, &sums->class_locks, id_pair(size_class, use->lock),
                        (struct class_lock){.size_class = size_class, .lock = use->lock});
        tally_add_counter(&inside->tally, counter, 0);
        tally_add_counter(&profile->size_classes[size_class], counter, 0);
    }
}

static void add_pair(struct counter_sums *sums, const struct hl_counter *counter)
{
    struct profile *profile = sums->profile;
    const struct lock_use *use = lock_use_of(sums, counter);
    uint32_t holder = stack_table_node(sums->view->stacks, counter->extra);
    uint64_t key = id_pair((uint32_t)(use - profile->lock_uses.items), holder);
    struct lock_pair fresh = {use->lock, use->node, holder, 0};
    struct lock_pair *pair =
        counter_is_other_wait(counter)
            ? FIND_OR_ADD(&profile->waker_pairs, &sums->waker_pairs, key, fresh)
            : FIND_OR_ADD(&profile->lock_pairs, &sums->lock_pairs, key, fresh);
    pair->wait_ns += counter->values[0];
}

static void add_tripwire_hit(struct counter_sums *sums, const struct hl_counter *counter)
{
    uint32_t node = stack_table_node(sums->view->stacks, hl_key_node(counter->key));
    struct tripwire_hit *hit = FIND_OR_ADD(&sums->profile->tripwire_hits, &sums->tripwire_hits,
                                           node, (struct tripwire_hit){.node = node});
    hit->allocs += counter->values[HL_TRIP_ALLOCS];
    hit->bytes += counter->values[HL_TRIP_BYTES];
    hit->contended += counter->values[HL_TRIP_LOCKS];
}

static void add_segment_runs(struct counter_sums *sums, const struct hl_counter *counter)
{
    const struct image_segment *path =
        &sums->view->contexts->segments.items[context_of(sums, counter)->segment];
    if (!path->segment)
        return;
    struct segment *segment = &sums->profile->segments.items[path->segment - 1];
    segment->runs += counter->values[HL_TIMED_COUNT];
    segment->duration_ns += path->repeated ? 0 : counter->values[HL_TIMED_NS];
    sums->profile->segment_runs += path->named ? counter->values[HL_TIMED_COUNT] : 0;
}

/* Any but a heap counter. */
static void add_counter(struct counter_sums *sums, const struct hl_counter *counter)
{
    switch (hl_key_kind(counter->key)) {
    case HL_COUNTER_OUTER_LOCK:
        add_locked_allocations(sums, counter);
        if (selection_uses(sums->view->scope->selection, SELECT_LOCK))
            note_nested(sums, counter);
        break;
    case HL_COUNTER_BLOCKED_BY:
        add_pair(sums, counter);
        break;
    case HL_COUNTER_SEGMENT:
        add_segment_runs(sums, counter);
        break;
    case HL_COUNTER_TRIPWIRE:
        add_tripwire_hit(sums, counter);
        break;
    case HL_COUNTER_MAPPED:
    case HL_COUNTER_RESIDENT:
        add_to_stack_and_context(sums, counter);
        break;
    case HL_COUNTER_LOST:
        add_allocations(sums, counter);
        break;
    default:
        add_lock_event(sums, counter);
    }
}

static bool selects_size(const struct counter_sums *sums, const struct hl_counter *counter)
{
    const struct selection *selection = sums->view->scope->selection;
    if (!selection->filter->sizes.count)
        return true;
    bool has_size = hl_key_kind(counter->key) <= HL_COUNTER_OUTER_LOCK ||
                    hl_key_kind(counter->key) == HL_COUNTER_LOST ||
                    counter->key & HL_KEY_IN_ALLOCATOR;
    return has_size && size_class_of(counter) < HL_SIZE_CLASSES &&
           selection->size_classes >> size_class_of(counter) & 1;
}

/* By all but its lock and its time. */
static bool selects_code(struct counter_sums *sums, const struct hl_counter *counter)
{
    return context_of(sums, counter)->selected && selects_size(sums, counter) &&
           stack_table_selects(sums->view->stacks, hl_key_node(counter->key));
}

static bool is_in_time(struct counter_sums *sums, const struct counted_tick *tick,
                       const struct hl_counter *counter)
{
    return tick->in_range && context_of(sums, counter)->phase_selected;
}

static bool frees_in_time(const struct counted_tick *tick, const struct hl_counter *counter)
{
    return tick->in_range && tick->phase.selected && counter->values[HL_HEAP_FREED_BYTES];
}

/* What a heap counter takes off growth, if it is selected. */
static struct amount selected_shrinkage(struct counter_sums *sums, const struct counted_tick *tick,
                                        const struct hl_counter *counter)
{
    return frees_in_time(tick, counter)
               ? shrinkage_of(sums, counter, context_of(sums, counter)->phase_selected)
               : (struct amount){0};
}

static void show_to_sink(struct counter_sums *sums, const struct counted_tick *tick,
                         const struct hl_counter *counter, struct amount shrinkage)
{
    sums->sink->counter(sums->sink->context, sums->view,
                        &(struct seen_counter){
                            .counter = counter,
                            .node = stack_table_node(sums->view->stacks, hl_key_node(counter->key)),
                            .lock = lock_of(sums, counter).id,
                            .time_ns = tick->time_ns,
                            .selected = is_in_time(sums, tick, counter),
                            .shrinkage = shrinkage});
}

static void add_peak_candidates(struct counter_sums *sums, const struct hl_counter *counter)
{
    uint64_t sample_bytes = sums->sample_bytes;
    if (sample_bytes)
        sums->profile->peak_candidates +=
            amount_of(counter, (int64_t)counter->values[HL_HEAP_FREED_BYTES], sample_bytes)
                .variance /
            (double)sample_bytes / (double)sample_bytes;
}

static void add_heap_to_stack(struct counter_sums *sums, const struct counted_tick *tick,
                              const struct hl_counter *counter)
{
    struct amount peak = peak_part_of(sums->peaks, counter);
    bool is_tallied = is_in_time(sums, tick, counter) && !sums->sink->replaces_tallies;
    if (!peak.bytes && !is_tallied && !frees_in_time(tick, counter))
        return;
    uint32_t stack = stack_table_stack(sums->view->stacks, hl_key_node(counter->key));
    struct compact_tally *tally = &sums->profile->stacks.items[stack].tally;
    if (peak.bytes)
        peak_add_part(sums->peaks, PEAK_OF_STACK, stack, peak);
    if (is_tallied)
        compact_tally_add_counter(tally, counter, sums->sample_bytes);
    if (is_tallied && hl_detail_lock(counter->detail))
        add_locked_allocations(sums, counter);
    compact_tally_add_amount(tally, SUM_GROWTH_BYTES, selected_shrinkage(sums, tick, counter));
}

/* To all that is the same for any stack. Without a call tree, that is everything. */
static void add_heap_to_rest(struct counter_sums *sums, const struct counted_tick *tick,
                             const struct hl_counter *counter, bool selected)
{
    struct image_context *context = context_of(sums, counter);
    bool in_time = is_in_time(sums, tick, counter);
    amount_add(&context->peak, peak_take(sums->peaks, counter, selected));
    sums->profile->all_bytes += in_time ? counter->values[HL_HEAP_BYTES] : 0;
    if (frees_in_time(tick, counter))
        add_peak_candidates(sums, counter);
    if (!selected)
        return;
    if (!sums->view->scope->has_stacks)
        add_heap_to_stack(sums, tick, counter);
    if (counter->key & HL_KEY_SUPPRESSED && in_time)
        sums->suppressed_bytes +=
            counter->values[HL_HEAP_BYTES] - counter->values[HL_HEAP_FREED_BYTES];
    if (in_time && !sums->sink->replaces_tallies) {
        tally_add_counter(&context->tally, counter, sums->sample_bytes);
        add_to_size_class(sums, counter);
    }
    if (frees_in_time(tick, counter))
        add_frees(sums, counter, tick->phase.id);
}

static void take_heap_counter(struct counter_sums *sums, const struct counted_tick *tick,
                              const struct hl_counter *counter)
{
    struct hl_counter suppressed;
    if (sums->view->scope->selection->filter->suppressions &&
        stack_table_suppresses(sums->view->stacks, hl_key_node(counter->key))) {
        suppressed = *counter;
        suppressed.key |= HL_KEY_SUPPRESSED;
        counter = &suppressed;
    }
    bool by_code = sums->keeps_all_blocks || selects_code(sums, counter);
    bool selected = sums->keeps_all_blocks || (by_code && lock_of(sums, counter).selected);
    /* A sampled counter's variance depends on the mean size of its own blocks. */
    if (!selected || sums->sample_bytes || !counter_pool_add(&sums->pool, counter))
        add_heap_to_rest(sums, tick, counter, selected);
    if (selected && sums->view->scope->has_stacks)
        add_heap_to_stack(sums, tick, counter);
    if (selected && sums->sink->counter)
        show_to_sink(sums, tick, counter, selected_shrinkage(sums, tick, counter));
    if (!selected && by_code && hl_detail_lock(counter->detail) && is_in_time(sums, tick, counter))
        note_nested(sums, counter);
}

static void take_judged(struct counter_sums *sums, const struct counted_tick *tick,
                        const struct hl_counter *counter)
{
    unsigned kind = hl_key_kind(counter->key);
    struct scoped_name lock = lock_of(sums, counter);
    /* A segment's runs are the same whichever of its code is selected. */
    bool selected = kind == HL_COUNTER_SEGMENT ? context_of(sums, counter)->selected
                                               : selects_code(sums, counter) && lock.selected;
    thread_time_add(&sums->time, counter);
    if (kind == HL_COUNTER_WAIT)
        sums->wait_ns += counter->values[HL_WAIT_NS];
    if (selected && kind == HL_COUNTER_LOCK)
        sum_add(&sums->profile->locks.items[lock.id].untimed_waits,
                (int64_t)counter->values[HL_LOCK_OPEN_WAITS]);
    if (!selected || !is_in_time(sums, tick, counter))
        return;
    if (kind == HL_COUNTER_WAIT && tick->has_open_waits)
        sums->profile->locks.items[lock.id].open_waits += (int64_t)counter->values[HL_WAIT_COUNT];
    if (!sums->sink->replaces_tallies)
        add_counter(sums, counter);
    if (sums->sink->counter)
        show_to_sink(sums, tick, counter, (struct amount){0});
}

/* Any but a heap counter. */
static void judge_and_take(struct counter_sums *sums, const struct counted_tick *tick,
                           const struct hl_counter *counter)
{
    if (!counter_needs_judging(counter)) {
        take_judged(sums, tick, counter);
        return;
    }
    struct hl_counter judged[WAITS_MOST_COUNTERS];
    for (size_t i = 0, count = wait_judge_counter(sums->view->judge, counter, judged); i < count;
         i++)
        take_judged(sums, tick, &judged[i]);
}

void counters_take_open(struct counter_sums *sums, const struct hl_counter *counter,
                        uint64_t time_ns)
{
    const struct profile_capture *capture = scope_capture(sums->view->scope);
    bool in_range = time_ns >= capture->from_ns && time_ns < capture->to_ns;
    judge_and_take(sums, &(struct counted_tick){time_ns, in_range, .has_open_waits = true},
                   counter);
}

void counters_take_resident_growth(struct counter_sums *sums, const struct hl_counter *counter,
                                   uint64_t time_ns, struct scoped_name phase)
{
    const struct profile_capture *capture = scope_capture(sums->view->scope);
    struct image_context *context = context_of(sums, counter);
    uint32_t node = hl_key_node(counter->key);
    if (time_ns < capture->from_ns || time_ns >= capture->to_ns || !phase.selected ||
        !context->selected || !selects_size(sums, counter) ||
        !stack_table_selects(sums->view->stacks, node))
        return;
    uint32_t stack = stack_table_stack(sums->view->stacks, node);
    compact_tally_add_counter(&sums->profile->stacks.items[stack].tally, counter, 0);
    sum_add(&context->resident_growth_bytes, (int64_t)counter->values[HL_RESIDENT_GROWTH_BYTES]);
    if (phase.id)
        tally_add_counter(&sums->profile->phases.items[phase.id - 1].tally, counter, 0);
    if (sums->sink->counter)
        sums->sink->counter(
            sums->sink->context, sums->view,
            &(struct seen_counter){.counter = counter,
                                   .node = stack_table_node(sums->view->stacks, node),
                                   .time_ns = time_ns,
                                   .selected = true});
}

void counters_take(struct counter_sums *sums, const struct counts_record *counts, uint64_t tick_ns)
{
    struct counted_tick tick = {
        .time_ns = tick_ns,
        .in_range = counts->tick >= sums->ticks.first && counts->tick < sums->ticks.end,
        .phase = scope_phase_of_tick(sums->view->scope, sums->view->image, counts->tick)};
    peak_begin_counts(sums->peaks, counts);
    const struct hl_counter *end = counts->counters + counts->count;
    for (const struct hl_counter *counter = counts->counters; counter < end; counter++)
        if (hl_key_kind(counter->key) == HL_COUNTER_HEAP)
            take_heap_counter(sums, &tick, counter);
        else
            judge_and_take(sums, &tick, counter);
    for (const struct hl_counter *pooled; (pooled = counter_pool_take(&sums->pool));)
        add_heap_to_rest(sums, &tick, pooled, true);
}
