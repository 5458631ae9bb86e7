/* Finds when a process peaked within the selected time, and within each phase of that. */
#include "model/loader.h"

#include <sys/param.h>

static void raise_point(struct peak_point *point, struct peak_point candidate)
{
    if (!point->found || point->at_tick_end || candidate.bytes > point->bytes)
        *point = candidate;
}

static struct peak_point *phase_point(struct peak_search *search, uint32_t phase)
{
    struct peaks *peaks = &search->found;
    uint32_t slot =
        id_map_intern(&search->phase_slots, phase, (uint32_t)peaks->of_phases.count + 1);
    vec_extend_to(&peaks->of_phases, slot);
    peaks->of_phases.items[slot - 1].phase = phase;
    return &peaks->of_phases.items[slot - 1].point;
}

/* A tick's peak is told when the tick ends, which is when the next starts. */
static void end_tick(struct loader *loader, struct peak_search *search, struct peak_point point,
                     uint64_t next_tick_ns)
{
    const struct profile_capture *capture = loader_capture(loader);
    struct peaks *peaks = &search->found;
    if (!search->ticks)
        return;
    point.found = true;
    point.tick = search->current.first_tick = search->ticks - 1;
    point.threads = MAX(point.threads, search->threads);
    point.at_tick_end = search->tick_ns < capture->from_ns;
    size_t runs = peaks->tick_phases.count;
    if (!runs || peaks->tick_phases.items[runs - 1].phase != search->current.phase)
        vec_push(&peaks->tick_phases, search->current);

    /* Of the ticks before the range, only the last says what was live in it. */
    if (!search->current.selected || search->tick_ns >= capture->to_ns ||
        (point.at_tick_end && next_tick_ns <= capture->from_ns))
        return;
    raise_point(&peaks->point, point);
    if (search->current.phase)
        raise_point(phase_point(search, search->current.phase), point);
}

void peak_search_take(struct loader *loader, struct peak_search *search,
                      const struct record *record, uint32_t marked_phase)
{
    switch (record->tag) {
    case HL_RECORD_PROCESS:
        search->marked.selected = selection_admits_phase(loader, 0);
        break;
    case HL_RECORD_MARK:
        /* It may come before or after the tick that it starts. */
        search->marked = (struct tick_phase){
            .phase = marked_phase, .selected = selection_admits_phase(loader, marked_phase)};
        if (record->mark.time_ns <= search->tick_ns)
            search->current = search->marked;
        break;
    case HL_RECORD_TICK:
        end_tick(loader, search,
                 (struct peak_point){.threads = record->tick.threads,
                                     .epoch = record->tick.previous_peak_epoch,
                                     .bytes = record->tick.previous_peak_bytes},
                 record->tick.time_ns);
        search->ticks++;
        search->threads = record->tick.threads;
        search->tick_ns = record->tick.time_ns;
        search->current = search->marked;
        break;
    case HL_RECORD_SUMMARY:
        end_tick(loader, search,
                 (struct peak_point){.epoch = record->summary.peak_epoch,
                                     .bytes = record->summary.peak_bytes},
                 UINT64_MAX);
        break;
    default:
        break;
    }
}

static int compare_ticks(const void *left, const void *right)
{
    const struct phase_peak *a = left, *b = right;
    return (a->point.tick > b->point.tick) - (a->point.tick < b->point.tick);
}

struct peaks peak_search_finish(struct peak_search *search)
{
    id_map_free(&search->phase_slots);
    vec_sort(&search->found.of_phases, compare_ticks);
    return search->found;
}

struct tick_phase peaks_phase_at(const struct peaks *peaks, uint32_t tick)
{
    size_t low = 0;
    for (size_t high = peaks->tick_phases.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (peaks->tick_phases.items[middle].first_tick <= tick)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? peaks->tick_phases.items[low - 1] : (struct tick_phase){0};
}

void peaks_free(struct peaks *peaks)
{
    vec_free(&peaks->of_phases);
    vec_free(&peaks->tick_phases);
}
