#include "model/peak.h"

#include "model/peak_search.h"

#include <sys/param.h>

/* How far the recorder's figure for a peak may be from the counters' sum by rounding alone. */
enum { ROUNDING_BYTES_A_THREAD = 24 * 1024, ROUNDING_FRACTION = 500 };

/* A tally's part of a process's peak. */
struct peak_part {
    enum peak_holder holder;
    uint32_t index;
    struct amount amount;
};

typedef VEC(struct peak_part) peak_parts;

/* Live bytes: all of them, and those that the filter selects. */
struct heap_level {
    int64_t whole_bytes;
    struct amount selected;
};

/* How the heap changed after the tick of one phase's peak: up to the next such peak, and up to the
 * end of that one's tick. */
struct peak_step {
    struct heap_level to_peak, to_tick_end;
};

struct peak_sums {
    struct stack_table *stacks;
    int64_t highest_bytes;
    peak_parts highest_parts;
    VEC(int64_t) highest_phase_bytes; /* by phase */

    /* Of the image. */
    const struct scope *scope;
    const struct surveyed_image *image;
    struct found_peaks peaks;
    int64_t whole_bytes; /* whatever the filter */
    peak_parts parts;
    VEC(uint32_t) part_ids[PEAK_HOLDERS]; /* by index: a place in `parts` plus one, or 0 */
    VEC(struct peak_step) steps;          /* one for each of the phases' peaks */

    /* Of the record. */
    const struct counts_record *counts;
    size_t step; /* of the first phase's peak in its tick or later; their count if there is none */
};

struct peak_sums *peak_sums_create(struct stack_table *stacks)
{
    struct peak_sums *sums = xcalloc(1, sizeof *sums);
    sums->stacks = stacks;
    return sums;
}

void peak_sums_free(struct peak_sums *sums)
{
    vec_free(&sums->highest_parts);
    vec_free(&sums->highest_phase_bytes);
    vec_free(&sums->parts);
    for (int holder = 0; holder < PEAK_HOLDERS; holder++)
        vec_free(&sums->part_ids[holder]);
    vec_free(&sums->steps);
    free(sums);
}

void peak_begin_image(struct peak_sums *sums, const struct scope *scope,
                      const struct surveyed_image *image)
{
    sums->scope = scope;
    sums->image = image;
    sums->peaks = peak_search(scope, image);
    sums->whole_bytes = 0;
    sums->parts.count = sums->steps.count = 0;
    vec_extend_to(&sums->steps, sums->peaks.of_phases.count);
    scope->profile->peak_candidates++;
}

void peak_begin_counts(struct peak_sums *sums, const struct counts_record *counts)
{
    size_t low = 0;
    for (size_t high = sums->peaks.of_phases.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (sums->peaks.of_phases.items[middle].point.tick < counts->tick)
            low = middle + 1;
        else
            high = middle;
    }
    sums->counts = counts;
    sums->step = low;
}

static uint64_t net_bytes(const struct hl_counter *counter)
{
    return counter->values[HL_HEAP_BYTES] - counter->values[HL_HEAP_FREED_BYTES];
}

static int64_t bytes_at(const struct found_peak *peak, const struct counts_record *counts,
                        const struct hl_counter *counter)
{
    if (!peak->found || counts->tick > peak->point.tick)
        return 0;
    uint64_t bytes = net_bytes(counter);
    if (counts->tick == peak->point.tick && counts->epoch >= peak->point.epoch &&
        !peak->at_tick_end)
        bytes -= counter->values[HL_HEAP_SINCE_PEAK];
    return (int64_t)bytes;
}

void peak_add_part(struct peak_sums *sums, enum peak_holder holder, uint32_t index,
                   struct amount amount)
{
    if (!amount.bytes)
        return;
    if (index >= sums->part_ids[holder].count)
        vec_extend_to(&sums->part_ids[holder], 2 * (size_t)index + 1);
    uint32_t *id = &sums->part_ids[holder].items[index];
    if (!*id) {
        vec_push(&sums->parts, (struct peak_part){.holder = holder, .index = index});
        *id = (uint32_t)sums->parts.count;
    }
    amount_add(&sums->parts.items[*id - 1].amount, amount);
}

struct amount peak_part_of(const struct peak_sums *sums, const struct hl_counter *counter)
{
    int64_t bytes = bytes_at(&sums->peaks.highest, sums->counts, counter);
    return bytes ? amount_of(counter, bytes, sums->image->process.sample_bytes)
                 : (struct amount){0};
}

static void level_add(struct heap_level *level, struct amount amount, bool selected)
{
    sum_add(&level->whole_bytes, amount.bytes);
    if (selected)
        amount_add(&level->selected, amount);
}

struct amount peak_take(struct peak_sums *sums, const struct hl_counter *counter, bool selected)
{
    uint64_t sample_bytes = sums->image->process.sample_bytes;
    if (sums->step < sums->steps.count) {
        struct peak_step *step = &sums->steps.items[sums->step];
        int64_t bytes = bytes_at(&sums->peaks.of_phases.items[sums->step], sums->counts, counter);
        level_add(&step->to_peak, amount_of(counter, bytes, sample_bytes), selected);
        level_add(&step->to_tick_end, amount_of(counter, (int64_t)net_bytes(counter), sample_bytes),
                  selected);
    }
    struct amount part = peak_part_of(sums, counter);
    sum_add(&sums->whole_bytes, part.bytes);
    if (!selected)
        return (struct amount){0};
    if ((counter->key & HL_KEY_CLASS_MASK) < HL_SIZE_CLASSES)
        peak_add_part(sums, PEAK_OF_CLASS, counter->key & HL_KEY_CLASS_MASK, part);
    return part;
}

/* A thread that frees a block just as another reaches the peak may count the free as made before
 * it. The recorder's own figure still has the block, but cannot say whose it was. */
static struct heap_level unattributed(const struct peak_sums *sums, const struct found_peak *peak,
                                      int64_t counted_bytes)
{
    const struct surveyed_image *image = sums->image;
    uint64_t counted = (uint64_t)MAX(counted_bytes, 0);
    uint64_t rounding = MAX(peak->point.bytes / ROUNDING_FRACTION,
                            (uint64_t)ROUNDING_BYTES_A_THREAD * MAX(peak->point.threads, 2));
    if (image->threads.count < 2 || image->file->damaged || peak->at_tick_end ||
        peak->point.bytes <= counted + rounding)
        return (struct heap_level){0};
    int64_t bytes = (int64_t)(peak->point.bytes - (uint64_t)counted_bytes);
    struct heap_level level = {0};
    level_add(&level, (struct amount){bytes, (double)bytes * (double)image->process.sample_bytes},
              selection_keeps_all_blocks(sums->scope->selection));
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

static void raise_phase_peaks(struct peak_sums *sums)
{
    struct profile *profile = sums->scope->profile;
    struct heap_level before = {0};
    vec_extend_to(&sums->highest_phase_bytes, profile->phases.count);
    for (size_t i = 0; i < sums->steps.count; i++) {
        const struct found_peak *peak = &sums->peaks.of_phases.items[i];
        struct heap_level level = level_sum(before, sums->steps.items[i].to_peak);
        level = level_sum(level, unattributed(sums, peak, level.whole_bytes));
        before = level_sum(before, sums->steps.items[i].to_tick_end);
        int64_t *highest_bytes = &sums->highest_phase_bytes.items[peak->phase - 1];
        if (level.whole_bytes > *highest_bytes) {
            *highest_bytes = level.whole_bytes;
            set_peak(&profile->phases.items[peak->phase - 1].tally, level.selected);
        }
    }
}

void peak_end_image(struct peak_sums *sums)
{
    raise_phase_peaks(sums);
    struct heap_level rest = unattributed(sums, &sums->peaks.highest, sums->whole_bytes);
    sum_add(&sums->whole_bytes, rest.whole_bytes);
    tally_add_amount(&scope_process(sums->scope, sums->image)->tally, SUM_PEAK_BYTES,
                     rest.selected);
    bool is_highest = sums->whole_bytes > sums->highest_bytes;
    if (is_highest && rest.selected.bytes)
        peak_add_part(sums, PEAK_OF_STACK, stack_table_stack(sums->stacks, 0), rest.selected);
    vec_each (part, &sums->parts)
        sums->part_ids[part->holder].items[part->index] = 0;
    if (is_highest) {
        sums->highest_bytes = sums->whole_bytes;
        sums->scope->profile->peak_process = scope_process_index(sums->scope, sums->image);
        peak_parts lower = sums->highest_parts;
        sums->highest_parts = sums->parts;
        sums->parts = lower;
    }
    vec_free(&sums->peaks.of_phases);
}

static void give_part(struct profile *profile, const struct peak_part *part)
{
    if (part->holder == PEAK_OF_STACK)
        compact_tally_add_amount(&profile->stacks.items[part->index].tally, SUM_PEAK_BYTES,
                                 part->amount);
    else if (part->holder == PEAK_OF_CLASS)
        set_peak(&profile->size_classes[part->index], part->amount);
    else
        set_peak(&profile->segments.items[part->index].tally, part->amount);
}

void peak_sums_apply(const struct peak_sums *sums, struct profile *profile)
{
    vec_each (part, &sums->highest_parts)
        give_part(profile, part);
    if (!sums->highest_bytes)
        return;
    const struct tally *highest = &profile->processes.items[profile->peak_process].tally;
    set_peak(&profile->totals,
             (struct amount){highest->sums[SUM_PEAK_BYTES], highest->variances[SUM_PEAK_BYTES]});
}
