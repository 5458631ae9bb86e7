/* Finds when each process peaked within the selected time, and who held the heap then. */
#include "model/loader.h"

/* A tick's peak is told when the tick ends. */
static void end_tick(struct loader *loader, struct peak_search *search, uint64_t bytes,
                     uint64_t epoch)
{
    struct peak_point *point = &search->point;
    if (!search->ticks || !search->tick_phase_selected ||
        search->tick_ns >= loader_capture(loader)->to_ns)
        return;
    bool before_range = search->tick_ns < loader_capture(loader)->from_ns;
    if (!point->found || point->at_tick_end || bytes > point->bytes)
        *point = (struct peak_point){true, search->ticks - 1, epoch, bytes, before_range};
}

void peak_search_take(struct loader *loader, struct peak_search *search,
                      const struct record *record, uint32_t marked_phase)
{
    switch (record->tag) {
    case HL_RECORD_PROCESS:
        search->phase_selected = selection_admits_phase(loader, 0);
        break;
    case HL_RECORD_MARK:
        /* It may come before or after the tick that it starts. */
        search->phase_selected = selection_admits_phase(loader, marked_phase);
        if (record->mark.time_ns <= search->tick_ns)
            search->tick_phase_selected = search->phase_selected;
        break;
    case HL_RECORD_TICK:
        end_tick(loader, search, record->tick.previous_peak_bytes,
                 record->tick.previous_peak_epoch);
        search->ticks++;
        search->tick_ns = record->tick.time_ns;
        search->tick_phase_selected = search->phase_selected;
        break;
    case HL_RECORD_SUMMARY:
        end_tick(loader, search, record->summary.peak_bytes, record->summary.peak_epoch);
        break;
    default:
        break;
    }
}

int64_t peak_bytes_of(const struct peak_point *peak, const struct counts_record *counts,
                      const struct hl_counter *counter)
{
    if (!peak->found || counts->tick > peak->tick)
        return 0;
    uint64_t bytes = counter->values[HL_HEAP_BYTES] - counter->values[HL_HEAP_FREED_BYTES];
    if (counts->tick == peak->tick && counts->epoch >= peak->epoch && !peak->at_tick_end)
        bytes -= counter->values[HL_HEAP_SINCE_PEAK];
    return (int64_t)bytes;
}

void peak_add_part(struct loader *loader, enum peak_holder holder, uint32_t index, int64_t bytes)
{
    struct image_state *image = &loader->image;
    if (!bytes)
        return;
    uint32_t id = id_map_intern(&image->peak_part_ids, id_pair(holder, index),
                                (uint32_t)image->peak_parts.count + 1);
    if (id > image->peak_parts.count)
        vec_push(&image->peak_parts, (struct peak_part){holder, index, 0});
    sum_add(&image->peak_parts.items[id - 1].bytes, bytes);
}

void peak_end_image(struct loader *loader)
{
    struct image_state *image = &loader->image;
    if (image->whole_peak_bytes <= loader->highest_peak_bytes)
        return;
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
    case PEAK_OF_PHASE:
        return &profile->phases.items[part->index].tally;
    default:
        return &profile->segments.items[part->index].tally;
    }
}

void peak_apply(struct loader *loader)
{
    struct profile *profile = loader->profile;
    vec_each (part, &loader->highest_peak_parts)
        holder_tally(profile, part)->sums[SUM_PEAK_BYTES] = part->bytes;
    if (loader->highest_peak_bytes)
        profile->totals.sums[SUM_PEAK_BYTES] =
            profile->processes.items[profile->peak_process].tally.sums[SUM_PEAK_BYTES];
}
