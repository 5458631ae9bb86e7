#include "model/peak_search.h"

#include <sys/param.h>

struct search {
    const struct scope *scope;
    const struct surveyed_image *image;
    struct found_peaks peaks;
    struct id_map phase_slots; /* indexes in `of_phases`, plus one */
};

static struct found_peak *peak_of_phase(struct search *search, uint32_t phase)
{
    uint32_t slot =
        id_map_intern(&search->phase_slots, phase, (uint32_t)search->peaks.of_phases.count + 1);
    vec_extend_to(&search->peaks.of_phases, slot);
    return &search->peaks.of_phases.items[slot - 1];
}

static void raise_peak(struct found_peak *peak, struct found_peak candidate)
{
    if (!peak->found || peak->at_tick_end || candidate.point.bytes > peak->point.bytes)
        *peak = candidate;
}

static const struct tick_run *run_after(const struct surveyed_image *image,
                                        const struct tick_run *run)
{
    return run + 1 < image->tick_runs.items + image->tick_runs.count ? run + 1 : NULL;
}

static void search_ticks(struct search *search)
{
    const struct profile_capture *capture = scope_capture(search->scope);
    if (survey_alive_until_ns(search->scope->survey, &search->image->process) < capture->from_ns)
        return;
    vec_each (run, &search->image->tick_runs) {
        struct scoped_name phase = search->scope->phases[run->phase];
        const struct tick_run *next = run_after(search->image, run);
        bool is_earlier = run->start_ns < capture->from_ns;
        /* Of the ticks before the range, only the last says what was live in it. */
        if (!phase.selected || run->start_ns >= capture->to_ns ||
            (is_earlier && next && next->start_ns <= capture->from_ns))
            continue;
        struct found_peak candidate = {true, is_earlier, phase.id, run->peak};
        raise_peak(&search->peaks.highest, candidate);
        if (phase.id)
            raise_peak(peak_of_phase(search, phase.id), candidate);
    }
}

/* A phase that `ctl` marked has no tick until the process next acts. Its heap was as the last tick
 * before it left it. */
static void search_idle_phases(struct search *search)
{
    const struct surveyed_image *image = search->image;
    const struct profile_capture *capture = scope_capture(search->scope);
    uint64_t to_ns =
        MIN(capture->to_ns, survey_alive_until_ns(search->scope->survey, &image->process));
    size_t runs = 0; /* that start before the stretch */
    vec_each (stretch, &image->stretches) {
        while (runs < image->tick_runs.count &&
               image->tick_runs.items[runs].start_ns < stretch->start_ns)
            runs++;
        struct scoped_name phase = search->scope->phases[stretch->phase];
        if (!runs || !phase.id || !phase.selected ||
            MAX(stretch->start_ns, capture->from_ns) >= MIN(stretch->end_ns, to_ns))
            continue;
        const struct tick_run *next = run_after(image, &image->tick_runs.items[runs - 1]);
        struct found_peak idle = {
            true, true, phase.id, {.tick = (next ? next->first_tick : image->ticks) - 1}};
        struct found_peak *own = peak_of_phase(search, phase.id);
        *own = own->found ? *own : idle;
        search->peaks.highest = search->peaks.highest.found ? search->peaks.highest : idle;
    }
}

static int compare_times(const void *left, const void *right)
{
    const struct found_peak *a = left, *b = right;
    return ((a->point.tick > b->point.tick) - (a->point.tick < b->point.tick))
               ?: a->at_tick_end - b->at_tick_end;
}

struct found_peaks peak_search(const struct scope *scope, const struct surveyed_image *image)
{
    struct search search = {.scope = scope, .image = image};
    search_ticks(&search);
    search_idle_phases(&search);
    id_map_free(&search.phase_slots);
    vec_sort(&search.peaks.of_phases, compare_times);
    return search.peaks;
}
