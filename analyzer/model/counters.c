/* Passes each counter through the filter, and adds it to everything that it is part of. */
#include "model/loader.h"

#include <sys/param.h>

/* Finds the item with this key in a vector, or appends the one given. */
#define FIND_OR_ADD(vec, map, key, ...)                                                            \
    ({                                                                                             \
        uint32_t id_ = id_map_intern(map, key, (uint32_t)(vec)->count + 1);                        \
        if (id_ > (vec)->count)                                                                    \
            vec_push(vec, __VA_ARGS__);                                                            \
        &(vec)->items[id_ - 1];                                                                    \
    })

/* What is the same for all the counters of one record. */
struct counted_tick {
    const struct counts_record *counts;
    bool in_range;
    struct tick_phase phase;
    size_t peak_step;
};

static unsigned size_class_of(const struct hl_counter *counter)
{
    return counter->key & HL_KEY_CLASS_MASK;
}

static struct image_context *context_of(struct loader *loader, const struct hl_counter *counter)
{
    return &loader->image.contexts.items[hl_key_context(counter->key)];
}

static struct lock_use *lock_use_of(struct loader *loader, const struct hl_counter *counter)
{
    uint32_t lock = loader_lock(loader, hl_detail_lock(counter->detail));
    uint32_t node = loader_node(loader, hl_key_node(counter->key));
    return FIND_OR_ADD(&loader->profile->lock_uses, &loader->lock_uses, id_pair(lock, node),
                       (struct lock_use){.lock = lock, .node = node});
}

static void add_to_stack_and_context(struct loader *loader, const struct hl_counter *counter)
{
    uint32_t stack = stacks_intern(loader, hl_key_node(counter->key));
    uint64_t sample_bytes = loader->image.sample_bytes;
    tally_add_counter(&loader->profile->stacks.items[stack].tally, counter, sample_bytes);
    tally_add_counter(&context_of(loader, counter)->tally, counter, sample_bytes);
}

/* A block is freed without regard to locks, so a lock's tally has only what was allocated. */
static void add_locked_allocations(struct loader *loader, const struct hl_counter *counter)
{
    int64_t *sums = lock_use_of(loader, counter)->tally.sums;
    sum_add(&sums[SUM_ALLOCS], (int64_t)counter->values[HL_HEAP_ALLOCS]);
    sum_add(&sums[SUM_LOCKED_ALLOCS], (int64_t)counter->values[HL_HEAP_ALLOCS]);
    sum_add(&sums[SUM_BYTES], (int64_t)counter->values[HL_HEAP_BYTES]);
    sum_add(&sums[SUM_LOCKED_BYTES], (int64_t)counter->values[HL_HEAP_BYTES]);
}

static void add_allocations(struct loader *loader, const struct hl_counter *counter)
{
    add_to_stack_and_context(loader, counter);
    if (size_class_of(counter) < HL_SIZE_CLASSES)
        tally_add_counter(&loader->profile->size_classes[size_class_of(counter)], counter,
                          loader->image.sample_bytes);
}

/* Sampling error cancels when a block is both allocated and freed in the selected time. Otherwise
 * the free brings an error of its own. */
static struct amount shrinkage_of(const struct loader *loader, const struct hl_counter *counter,
                                  bool allocated_in_phase)
{
    struct amount shrinkage = amount_of(counter, (int64_t)-counter->values[HL_HEAP_FREED_BYTES],
                                        loader->image.sample_bytes);
    if (!allocated_in_phase || loader->image.first_tick)
        shrinkage.variance = -shrinkage.variance;
    return shrinkage;
}

/* A free is keyed by the phase that allocated the block, but every mark starts a tick, so the tick
 * tells the phase in which it was made. */
static struct amount add_frees(struct loader *loader, const struct hl_counter *counter,
                               uint32_t phase)
{
    struct profile *profile = loader->profile;
    struct image_context *context = context_of(loader, counter);
    struct amount shrinkage = shrinkage_of(loader, counter, context->phase_selected);
    uint32_t stack = stacks_intern(loader, hl_key_node(counter->key));
    tally_add_amount(&profile->stacks.items[stack].tally, SUM_GROWTH_BYTES, shrinkage);
    amount_add(&context->shrinkage, shrinkage);
    if (size_class_of(counter) < HL_SIZE_CLASSES)
        tally_add_amount(&profile->size_classes[size_class_of(counter)], SUM_GROWTH_BYTES,
                         shrinkage);
    if (phase)
        tally_add_amount(&profile->phases.items[phase - 1].tally, SUM_GROWTH_BYTES,
                         shrinkage_of(loader, counter, context->phase == phase));
    return shrinkage;
}

static struct nested_allocations *nested_of(struct loader *loader, const struct hl_counter *counter)
{
    uint64_t key = counter->key & ~hl_key(0, 0, HL_COUNTER_OUTER_LOCK);
    return FIND_OR_ADD(&loader->image.nested, &loader->image.nested_ids, key,
                       (struct nested_allocations){.inner = {.key = key}});
}

/* With --lock, an allocation counts once if any lock held around it is selected. */
static void note_nested(struct loader *loader, const struct hl_counter *counter)
{
    struct nested_allocations *nested = nested_of(loader, counter);
    if (hl_key_kind(counter->key) == HL_COUNTER_OUTER_LOCK) {
        nested->outer_allocs += counter->values[HL_HEAP_ALLOCS];
        nested->outer_bytes += counter->values[HL_HEAP_BYTES];
    } else {
        nested->inner.detail = counter->detail;
        nested->inner.values[HL_HEAP_ALLOCS] += counter->values[HL_HEAP_ALLOCS];
        nested->inner.values[HL_HEAP_BYTES] += counter->values[HL_HEAP_BYTES];
    }
}

void counters_end_image(struct loader *loader)
{
    vec_each (nested, &loader->image.nested) {
        uint64_t *values = nested->inner.values;
        values[HL_HEAP_ALLOCS] = MIN(values[HL_HEAP_ALLOCS], nested->outer_allocs);
        values[HL_HEAP_BYTES] = MIN(values[HL_HEAP_BYTES], nested->outer_bytes);
        if (values[HL_HEAP_ALLOCS])
            add_allocations(loader, &nested->inner);
    }
}

static void add_lock_event(struct loader *loader, const struct hl_counter *counter)
{
    struct profile *profile = loader->profile;
    struct lock_use *use = lock_use_of(loader, counter);
    add_to_stack_and_context(loader, counter);
    tally_add_counter(&use->tally, counter, 0);
    struct lock *lock = &profile->locks.items[use->lock];
    if (lock->rwlock)
        tally_add_counter(counter->key & HL_KEY_READ_SIDE ? &lock->read_side : &lock->write_side,
                          counter, 0);
    unsigned size_class = size_class_of(counter);
    if (counter->key & HL_KEY_IN_ALLOCATOR && size_class < HL_SIZE_CLASSES) {
        struct class_lock *inside =
            FIND_OR_ADD(&profile->class_locks, &loader->class_locks, id_pair(size_class, use->lock),
                        (struct class_lock){.size_class = size_class, .lock = use->lock});
        tally_add_counter(&inside->tally, counter, 0);
        tally_add_counter(&profile->size_classes[size_class], counter, 0);
    }
}

static void add_pair(struct loader *loader, const struct hl_counter *counter)
{
    struct profile *profile = loader->profile;
    const struct lock_use *use = lock_use_of(loader, counter);
    uint32_t holder = loader_node(loader, counter->extra);
    FIND_OR_ADD(&profile->lock_pairs, &loader->lock_pairs,
                id_pair((uint32_t)(use - profile->lock_uses.items), holder),
                (struct lock_pair){use->lock, use->node, holder, 0})
        ->wait_ns += counter->values[0];
}

static void add_tripwire_hit(struct loader *loader, const struct hl_counter *counter)
{
    uint32_t node = loader_node(loader, hl_key_node(counter->key));
    struct tripwire_hit *hit = FIND_OR_ADD(&loader->profile->tripwire_hits, &loader->tripwire_hits,
                                           node, (struct tripwire_hit){.node = node});
    hit->allocs += counter->values[HL_TRIP_ALLOCS];
    hit->bytes += counter->values[HL_TRIP_BYTES];
    hit->contended += counter->values[HL_TRIP_LOCKS];
}

static void add_segment_runs(struct loader *loader, const struct hl_counter *counter)
{
    const struct image_segment *path =
        &loader->image.segments.items[context_of(loader, counter)->segment];
    if (!path->segment)
        return;
    struct segment *segment = &loader->profile->segments.items[path->segment - 1];
    segment->runs += counter->values[HL_TIMED_COUNT];
    segment->duration_ns += path->repeated ? 0 : counter->values[HL_TIMED_NS];
    loader->profile->segment_runs += path->named ? counter->values[HL_TIMED_COUNT] : 0;
}

static void add_counter(struct loader *loader, const struct hl_counter *counter)
{
    switch (hl_key_kind(counter->key)) {
    case HL_COUNTER_HEAP:
        add_allocations(loader, counter);
        if (hl_detail_lock(counter->detail))
            add_locked_allocations(loader, counter);
        break;
    case HL_COUNTER_OUTER_LOCK:
        add_locked_allocations(loader, counter);
        if (selection_uses(loader, SELECT_LOCK))
            note_nested(loader, counter);
        break;
    case HL_COUNTER_BLOCKED_BY:
        add_pair(loader, counter);
        break;
    case HL_COUNTER_SEGMENT:
        add_segment_runs(loader, counter);
        break;
    case HL_COUNTER_TRIPWIRE:
        add_tripwire_hit(loader, counter);
        break;
    default:
        add_lock_event(loader, counter);
    }
}

static bool selects_size(const struct loader *loader, const struct hl_counter *counter)
{
    bool has_size =
        hl_key_kind(counter->key) <= HL_COUNTER_OUTER_LOCK || counter->key & HL_KEY_IN_ALLOCATOR;
    return !loader->filter->sizes.count || (has_size && size_class_of(counter) < HL_SIZE_CLASSES &&
                                            loader->size_classes >> size_class_of(counter) & 1);
}

static void show_observer(struct loader *loader, const struct counts_record *counts,
                          const struct hl_counter *counter, bool selected, struct amount shrinkage)
{
    struct observed_counter observed = {
        .counter = counter,
        .process = loader->image.surveyed->process,
        .thread = loader_context_thread(loader, hl_key_context(counter->key)),
        .node = loader_node(loader, hl_key_node(counter->key)),
        .lock = loader_lock(loader, hl_detail_lock(counter->detail)),
        .tick = counts->tick,
        .time_ns = loader->image.tick_times.items[counts->tick],
        .selected = selected,
        .shrinkage = shrinkage};
    loader->observer.counter(loader->observer.context, loader->profile, &observed);
}

void observed_add_to(struct tally *tally, const struct profile *profile,
                     const struct observed_counter *observed)
{
    if (observed->selected)
        tally_add_counter(tally, observed->counter,
                          profile->processes.items[observed->process].sample_bytes);
    tally_add_amount(tally, SUM_GROWTH_BYTES, observed->shrinkage);
}

static void add_peak_candidates(struct loader *loader, const struct hl_counter *counter)
{
    uint64_t sample_bytes = loader->image.sample_bytes;
    if (sample_bytes)
        loader->profile->peak_candidates +=
            amount_of(counter, (int64_t)counter->values[HL_HEAP_FREED_BYTES], sample_bytes)
                .variance /
            (double)sample_bytes / (double)sample_bytes;
}

static void take_counter(struct loader *loader, const struct counted_tick *tick,
                         const struct hl_counter *counter)
{
    const struct image_context *context = context_of(loader, counter);
    unsigned kind = hl_key_kind(counter->key);
    uint32_t lock = hl_detail_lock(counter->detail);
    bool in_time = tick->in_range && context->phase_selected;
    bool frees_in_time = kind == HL_COUNTER_HEAP && tick->in_range && tick->phase.selected &&
                         counter->values[HL_HEAP_FREED_BYTES];
    /* A segment's runs are the same whichever of its code is selected. */
    bool is_event = kind != HL_COUNTER_SEGMENT;
    bool by_code = context->selected &&
                   (!is_event || (selects_size(loader, counter) &&
                                  loader_selects_node(loader, hl_key_node(counter->key))));
    bool selected = by_code && (!is_event || loader_selects_lock(loader, lock));
    if (kind == HL_COUNTER_HEAP) {
        peak_take(loader, tick->counts, counter, tick->peak_step, selected);
        loader->profile->all_bytes += in_time ? counter->values[HL_HEAP_BYTES] : 0;
    }
    if (kind == HL_COUNTER_WAIT)
        loader->shortfalls.wait_ns += counter->values[HL_WAIT_NS];
    if (frees_in_time)
        add_peak_candidates(loader, counter);
    if (!selected) {
        if (by_code && kind == HL_COUNTER_HEAP && lock && in_time)
            note_nested(loader, counter);
        return;
    }
    if (kind == HL_COUNTER_LOCK)
        sum_add(&loader->profile->locks.items[loader_lock(loader, lock)].blocked_threads,
                (int64_t)counter->values[HL_LOCK_OPEN_WAITS]);
    if (in_time)
        add_counter(loader, counter);
    struct amount shrinkage =
        frees_in_time ? add_frees(loader, counter, tick->phase.phase) : (struct amount){0};
    if (loader->observer.counter && (in_time || kind == HL_COUNTER_HEAP))
        show_observer(loader, tick->counts, counter, in_time, shrinkage);
}

void counters_take(struct loader *loader, const struct counts_record *counts)
{
    const struct image_state *image = &loader->image;
    struct counted_tick tick = {.counts = counts,
                                .in_range = counts->tick >= image->first_tick &&
                                            counts->tick < image->end_tick,
                                .phase = peaks_phase_at(&image->surveyed->peaks, counts->tick),
                                .peak_step = peak_step_at(loader, counts->tick)};
    for (uint32_t i = 0; i < counts->count; i++)
        take_counter(loader, &tick, &counts->counters[i]);
}
