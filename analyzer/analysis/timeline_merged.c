/* Spreads each merged tick of a folded capture evenly over the intervals that it covers. Left in
 * the one where it starts, it would be a spike and then a gap. */
#include "analysis/timeline_cells.h"

#include <sys/param.h>

void timeline_merged_lay_out(struct process_cells *cells, const struct timeline *timeline,
                             const struct surveyed_image *image)
{
    const struct stretch *stretch = image->stretches.items;
    vec_each (time, &image->merged) {
        while (stretch->end_ns <= time->first_ns && stretch->end_ns != UINT64_MAX)
            stretch++;
        uint64_t end_ns =
            MIN(time->last_ns + image->process.interval_ns, MIN(stretch->end_ns, cells->to_ns));
        if (time->first_ns < cells->from_ns || time->first_ns >= end_ns)
            continue;
        struct merged_cell merged = {.start_ns = timeline_relative_ns(timeline, time->first_ns),
                                     .end_ns = timeline_relative_ns(timeline, end_ns)};
        merged.first = timeline_interval_at(timeline, cells->process, merged.start_ns);
        merged.last = timeline_interval_at(timeline, cells->process, merged.end_ns - 1);
        vec_push(&cells->merged, merged);
        id_map_intern(&cells->merged_ids, time->first_ns, (uint32_t)cells->merged.count);
    }
}

static int64_t share_before(const struct merged_cell *merged, uint64_t time_ns, int64_t amount)
{
    uint64_t part_ns = MIN(MAX(time_ns, merged->start_ns), merged->end_ns) - merged->start_ns;
    return (int64_t)((__int128)amount * part_ns / (merged->end_ns - merged->start_ns));
}

int64_t timeline_merged_share(const struct process_cells *cells, const struct merged_cell *merged,
                              size_t index, int64_t amount)
{
    const struct timeline_interval *interval = &cells->process->intervals.items[index];
    return share_before(merged, interval->end_ns, amount) -
           share_before(merged, interval->start_ns, amount);
}

static void spread_into(struct process_cells *cells, const struct merged_cell *merged, size_t index)
{
    struct cell *cell = &cells->cells.items[index];
    const struct cell *whole = &merged->sums;
    for (int sum = 0; sum < TALLY_SUMS; sum++)
        sum_add(&cell->tally.sums[sum],
                timeline_merged_share(cells, merged, index, whole->tally.sums[sum]));
    cell->heap_change +=
        (uint64_t)timeline_merged_share(cells, merged, index, (int64_t)whole->heap_change);
    cell->large_change +=
        (uint64_t)timeline_merged_share(cells, merged, index, (int64_t)whole->large_change);
    tally_add(&cell->unspread, &whole->tally);
}

void timeline_merged_spread(struct process_cells *cells)
{
    if (!cells->merged.count)
        return;
    vec_each (cell, &cells->cells)
        tally_add(&cell->unspread, &cell->tally);
    vec_each (merged, &cells->merged)
        for (size_t index = merged->first; index <= merged->last; index++)
            spread_into(cells, merged, index);
}

void timeline_merged_free(struct process_cells *cells)
{
    vec_each (cell, &cells->cells)
        tally_clear(&cell->unspread);
    vec_each (merged, &cells->merged)
        tally_clear(&merged->sums.tally);
    vec_free(&cells->merged);
    id_map_free(&cells->merged_ids);
}

void timeline_merged_describe(struct timeline *timeline)
{
    if (timeline->merged_until_ns)
        vec_push(&timeline->limitations,
                 xasprintf("Time before %s was folded into intervals of up to %s. Rates and waits "
                           "there are means over those, the live heap is drawn straight between "
                           "their ends, and only the longest waits and segment runs are listed.",
                           format_ns((double)timeline->merged_until_ns).text,
                           format_ns((double)timeline->longest_merged_ns).text));
}
