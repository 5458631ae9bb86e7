#include "trace/merged_ticks.h"

#include "trace/validator.h"

#include <sys/param.h>

struct merged_tick {
    struct merged_ticks_record record;
    uint32_t index; /* that it is given */
};

struct renumbering {
    uint64_t wanted;
    record_visitor *visit;
    void *context;
    VEC(struct merged_tick) merged;
    VEC(struct hl_counter) counters;
};

struct hl_counter merged_ticks_counter(const struct merged_ticks_record *merged,
                                       const struct counts_record *counts, uint32_t index)
{
    struct hl_counter counter = counts->counters[index];
    uint64_t *values = counter.values;
    if (hl_key_kind(counter.key) != HL_COUNTER_HEAP)
        return counter;
    if (counts->tick > merged->peak_tick)
        values[HL_HEAP_SINCE_PEAK] = values[HL_HEAP_BYTES] - values[HL_HEAP_FREED_BYTES];
    else if (counts->tick < merged->peak_tick || counts->epoch < merged->peak_epoch)
        values[HL_HEAP_SINCE_PEAK] = 0;
    return counter;
}

/* The last that starts with this tick or before it, or null. */
static const struct merged_tick *merged_up_to(const struct renumbering *renumbering, uint32_t tick)
{
    size_t low = 0;
    for (size_t high = renumbering->merged.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (renumbering->merged.items[middle].record.first_tick <= tick)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &renumbering->merged.items[low - 1] : NULL;
}

static uint32_t new_index(const struct merged_tick *before, uint32_t tick)
{
    return before ? before->index + (tick - MIN(tick, before->record.last_tick)) : tick;
}

static void renumber_counts(struct renumbering *renumbering, struct counts_record *counts)
{
    const struct merged_tick *merged = merged_up_to(renumbering, counts->tick);
    if (merged && counts->tick <= merged->record.last_tick) {
        vec_reserve(&renumbering->counters, counts->count);
        for (uint32_t i = 0; i < counts->count; i++)
            renumbering->counters.items[i] = merged_ticks_counter(&merged->record, counts, i);
        counts->counters = renumbering->counters.items;
        counts->epoch = merged->record.peak_epoch;
    }
    counts->tick = new_index(merged, counts->tick);
}

static void take_record(void *context, const struct record *record)
{
    struct renumbering *renumbering = context;
    struct record copy;
    if (record->tag == HL_RECORD_MERGED_TICKS) {
        uint32_t first = record->merged_ticks.first_tick;
        vec_push(&renumbering->merged,
                 (struct merged_tick){record->merged_ticks,
                                      new_index(merged_up_to(renumbering, first), first)});
    } else if (renumbering->merged.count && record->tag == HL_RECORD_TICK) {
        copy = *record;
        copy.tick.index = new_index(merged_up_to(renumbering, copy.tick.index), copy.tick.index);
        record = &copy;
    } else if (renumbering->merged.count && record->tag == HL_RECORD_COUNTS) {
        copy = *record;
        renumber_counts(renumbering, &copy.counts);
        record = &copy;
    }
    if (renumbering->wanted & RECORD_BIT(record->tag))
        renumbering->visit(renumbering->context, record);
}

void merged_ticks_read(struct source_file *file, uint64_t wanted, record_visitor *visit,
                       void *context)
{
    if (!(wanted & (RECORD_BIT(HL_RECORD_TICK) | RECORD_BIT(HL_RECORD_COUNTS)))) {
        validate_source(file, wanted, visit, context);
        return;
    }
    struct renumbering renumbering = {.wanted = wanted, .visit = visit, .context = context};
    validate_source(file, wanted | RECORD_BIT(HL_RECORD_MERGED_TICKS), take_record, &renumbering);
    vec_free(&renumbering.merged);
    vec_free(&renumbering.counters);
}
