/* Sums who held the heap at each of the peaks that the survey found. */
#include "model/loader.h"

#include <sys/param.h>

/* How far the recorder's figure for a peak may be from the counters' sum by rounding alone. */
enum { ROUNDING_BYTES_A_THREAD = 24 * 1024, ROUNDING_FRACTION = 500 };

void peak_begin_image(struct loader *loader)
{
    vec_extend_to(&loader->image.peak_steps, loader->image.surveyed->peaks.of_phases.count);
    loader->profile->peak_candidates++;
}

size_t peak_step_at(const struct loader *loader, uint32_t tick)
{
    const struct peaks *peaks = &loader->image.surveyed->peaks;
    size_t low = 0;
    for (size_t high = peaks->of_phases.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (peaks->of_phases.items[middle].point.tick < tick)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t net_bytes(const struct hl_counter *counter)
{
    return counter->values[HL_HEAP_BYTES] - counter->values[HL_HEAP_FREED_BYTES];
}

static int64_t bytes_at(const struct peak_point *peak, const struct counts_record *counts,
                        const struct hl_counter *counter)
{
    if (!peak->found || counts->tick > peak->tick)
        return 0;
    uint64_t bytes = net_bytes(counter);
    if (counts->tick == peak->tick && counts->epoch >= peak->epoch && !peak->at_tick_end)
        bytes -= counter->values[HL_HEAP_SINCE_PEAK];
    return (int64_t)bytes;
}

void peak_add_part(struct loader *loader, enum peak_holder holder, uint32_t index,
                   struct amount amount)
{
    struct image_state *image = &loader->image;
    if (!amount.bytes)
        return;
    uint32_t id = id_map_intern(&image->peak_part_ids, id_pair(holder, index),
                                (uint32_t)image->peak_parts.count + 1);
    if (id > image->peak_parts.count)
        vec_push(&image->peak_parts, (struct peak_part){.holder = holder, .index = index});
    amount_add(&image->peak_parts.items[id - 1].amount, amount);
}

static void level_add(struct heap_level *level, struct amount amount, bool selected)
{
    sum_add(&level->whole_bytes, amount.bytes);
    if (selected)
        amount_add(&level->selected, amount);
}

void peak_take(struct loader *loader, const struct counts_record *counts,
               const struct hl_counter *counter, size_t step, bool selected)
{
    struct image_state *image = &loader->image;
    const struct peaks *peaks = &image->surveyed->peaks;
    if (step < image->peak_steps.count) {
        struct peak_step *change = &image->peak_steps.items[step];
        int64_t bytes = bytes_at(&peaks->of_phases.items[step].point, counts, counter);
        level_add(&change->to_peak, amount_of(counter, bytes, image->sample_bytes), selected);
        level_add(&change->to_tick_end,
                  amount_of(counter, (int64_t)net_bytes(counter), image->sample_bytes), selected);
    }
    int64_t bytes = bytes_at(&peaks->point, counts, counter);
    sum_add(&image->whole_peak_bytes, bytes);
    if (!selected || !bytes)
        return;
    struct amount part = amount_of(counter, bytes, image->sample_bytes);
    amount_add(&image->contexts.items[hl_key_context(counter->key)].peak, part);
    peak_add_part(loader, PEAK_OF_STACK, stacks_intern(loader, hl_key_node(counter->key)), part);
    if ((counter->key & HL_KEY_CLASS_MASK) < HL_SIZE_CLASSES)
        peak_add_part(loader, PEAK_OF_CLASS, counter->key & HL_KEY_CLASS_MASK, part);
}

/* A thread that frees a block just as another reaches the peak may count the free as made before
 * it. The recorder's own figure still has the block, but cannot say whose it was. */
static struct heap_level unattributed(const struct loader *loader, const struct peak_point *peak,
                                      int64_t counted_bytes)
{
    const struct surveyed_image *image = loader->image.surveyed;
    uint64_t counted = (uint64_t)MAX(counted_bytes, 0);
    uint64_t rounding = MAX(peak->bytes / ROUNDING_FRACTION,
                            (uint64_t)ROUNDING_BYTES_A_THREAD * MAX(peak->threads, 2));
    if (image->threads < 2 || image->image->damaged || peak->at_tick_end ||
        peak->bytes <= counted + rounding)
        return (struct heap_level){0};
    int64_t bytes = (int64_t)(peak->bytes - (uint64_t)counted_bytes);
    struct heap_level level = {0};
    level_add(&level, (struct amount){bytes, (double)bytes * (double)loader->image.sample_bytes},
              selection_keeps_all_blocks(loader));
    return level;
}

static struct heap_level level_sum(struct heap_level level, struct heap_level other)
{
    sum_add(&level.whole_bytes, other.whole_bytes);
    amount_add(&level.selected, other.selected);
    return level;
}

static void set_peak(struct tally *tally, struct amount amount)
{
    tally->sums[SUM_PEAK_BYTES] = amount.bytes;
    tally->variances[SUM_PEAK_BYTES] = amount.variance;
}

static void raise_phase_peaks(struct loader *loader)
{
    const struct image_state *image = &loader->image;
    struct heap_level before = {0};
    vec_extend_to(&loader->highest_phase_peak_bytes, loader->profile->phases.count);
    for (size_t i = 0; i < image->peak_steps.count; i++) {
        const struct phase_peak *peak = &image->surveyed->peaks.of_phases.items[i];
        struct heap_level level = level_sum(before, image->peak_steps.items[i].to_peak);
        level = level_sum(level, unattributed(loader, &peak->point, level.whole_bytes));
        before = level_sum(before, image->peak_steps.items[i].to_tick_end);
        int64_t *highest_bytes = &loader->highest_phase_peak_bytes.items[peak->phase - 1];
        if (level.whole_bytes > *highest_bytes) {
            *highest_bytes = level.whole_bytes;
            set_peak(&loader->profile->phases.items[peak->phase - 1].tally, level.selected);
        }
    }
}

void peak_end_image(struct loader *loader)
{
    struct image_state *image = &loader->image;
    raise_phase_peaks(loader);
    struct heap_level rest =
        unattributed(loader, &image->surveyed->peaks.point, image->whole_peak_bytes);
    sum_add(&image->whole_peak_bytes, rest.whole_bytes);
    tally_add_amount(&loader_process(loader, image->surveyed)->tally, SUM_PEAK_BYTES,
                     rest.selected);
    if (image->whole_peak_bytes <= loader->highest_peak_bytes)
        return;
    if (rest.selected.bytes)
        peak_add_part(loader, PEAK_OF_STACK, stacks_intern(loader, 0), rest.selected);
    loader->highest_peak_bytes = image->whole_peak_bytes;
    loader->profile->peak_process = image->surveyed->process;
    peak_parts lower = loader->highest_peak_parts;
    loader->highest_peak_parts = image->peak_parts;
    image->peak_parts = lower;
}

static struct tally *holder_tally(struct profile *profile, const struct peak_part *part)
{
    switch (part->holder) {
    case PEAK_OF_STACK:
        return &profile->stacks.items[part->index].tally;
    case PEAK_OF_CLASS:
        return &profile->size_classes[part->index];
    default:
        return &profile->segments.items[part->index].tally;
    }
}

void peak_apply(struct loader *loader)
{
    struct profile *profile = loader->profile;
    vec_each (part, &loader->highest_peak_parts)
        set_peak(holder_tally(profile, part), part->amount);
    if (!loader->highest_peak_bytes)
        return;
    const struct tally *highest = &profile->processes.items[profile->peak_process].tally;
    set_peak(&profile->totals,
             (struct amount){highest->sums[SUM_PEAK_BYTES], highest->variances[SUM_PEAK_BYTES]});
}
