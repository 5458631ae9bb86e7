#include "analysis/series.h"

#include "base/clock.h"

#include <math.h>

const struct series_info series_table[SERIES_COUNT] = {
    [SERIES_CPU] = {"cpu_pct", "CPU", UNIT_PERCENT,
                    .meaning = "Processor time, where 100% is one CPU kept busy."},
    [SERIES_RSS] = {"rss_bytes", "RSS", UNIT_BYTES,
                    .meaning = "Memory resident in RAM, less the profiler's own.", .level = true},
    [SERIES_HEAP] = {"heap_bytes", "live heap", UNIT_BYTES,
                     .meaning = "Bytes allocated while recording and not yet freed.",
                     .level = true},
    [SERIES_LARGE] = {"large_block_bytes", "large blocks", UNIT_BYTES,
                      .meaning = "The part of the live heap in blocks of 128 KiB and up.",
                      .level = true},
    [SERIES_FRAGMENTATION] =
        {"fragmentation_pct", "fragmentation", UNIT_PERCENT,
         .meaning = "The share of the heap's resident memory that live blocks do not fill.",
         .level = true},
    [SERIES_ALLOC_RATE] = {"allocs_per_s", "allocations", UNIT_COUNT,
                           .meaning = "Allocations per second of recording.", .per_second = true},
    [SERIES_BYTE_RATE] = {"bytes_per_s", "allocation rate", UNIT_BYTES,
                          .meaning = "Bytes allocated per second of recording.",
                          .per_second = true},
    [SERIES_WAIT] = {"wait_ns", "lock wait", UNIT_NS,
                     .meaning =
                         "Time blocked on locks, over all threads, in waits that ended in the "
                         "interval."},
    [SERIES_WAIT_P95] = {"wait_p95_ns", "wait p95", UNIT_NS,
                         .meaning =
                             "95% of the interval's lock acquisitions waited no longer than this."},
    [SERIES_THREADS] = {"threads", "threads", UNIT_COUNT, .meaning = "Threads in the process.",
                        .level = true},
    [SERIES_RSS_HEAP] = {"rss_heap_bytes", "allocator", UNIT_BYTES,
                         .meaning = "The part of RSS that the allocator has, free or not.",
                         .level = true},
    [SERIES_RSS_MAPPINGS] = {"rss_mmap_bytes", "mappings", UNIT_BYTES,
                             .meaning =
                                 "The part of RSS in the program's anonymous and shared mappings.",
                             .level = true},
    [SERIES_RSS_FILES] = {"rss_file_bytes", "files", UNIT_BYTES,
                          .meaning = "The part of RSS in files, such as code.", .level = true},
    [SERIES_RSS_OTHER] = {"rss_other_bytes", "other", UNIT_BYTES,
                          .meaning = "The rest of RSS, such as stacks and globals.", .level = true},
};

/* Rates are per second of recording, so a partly paused interval counts for less. */
static double weight_ns(const struct timeline_interval *interval, enum series series)
{
    bool counted = series == SERIES_ALLOC_RATE || series == SERIES_BYTE_RATE ||
                   series == SERIES_WAIT || series == SERIES_WAIT_P95;
    return (double)(counted ? interval->recorded_ns : interval->end_ns - interval->start_ns);
}

static bool is_measured(const struct timeline_interval *interval, enum series series)
{
    return !isnan(interval->values[series]);
}

struct series_view series_view(const struct timeline_process *process, enum series series)
{
    struct series_view view = {.process = process, .series = series};
    double measured_ns = 0;
    bool started = false;
    vec_each (interval, &process->intervals) {
        if (!is_measured(interval, series))
            continue;
        if (!started)
            view.from_ns = interval->start_ns;
        started = true;
        view.to_ns = interval->end_ns;
        view.snapshots += interval->snapshots;
        measured_ns += weight_ns(interval, series);
    }
    if (started) {
        const struct timeline_interval *all = process->intervals.items;
        uint64_t whole_ns = all[process->intervals.count - 1].end_ns - all[0].start_ns;
        view.coverage = whole_ns ? measured_ns / (double)whole_ns : 1;
    }
    view.measured = started;
    return view;
}

/* An interval belongs to the part of a view that holds its middle. */
static bool is_in_view(const struct timeline_interval *interval, struct series_view view)
{
    uint64_t middle_ns = interval->start_ns + (interval->end_ns - interval->start_ns) / 2;
    return is_measured(interval, view.series) && middle_ns >= view.from_ns &&
           middle_ns < view.to_ns;
}

struct series_view series_half(struct series_view view, bool second)
{
    uint64_t middle_ns = view.from_ns + (view.to_ns - view.from_ns) / 2;
    *(second ? &view.from_ns : &view.to_ns) = middle_ns;
    return view;
}

uint64_t series_start_ns(struct series_view view)
{
    vec_each (interval, &view.process->intervals)
        if (is_in_view(interval, view))
            return interval->start_ns;
    return view.from_ns;
}

double series_mean(struct series_view view)
{
    double sum = 0, total_ns = 0;
    vec_each (interval, &view.process->intervals) {
        if (is_in_view(interval, view)) {
            sum += interval->values[view.series] * weight_ns(interval, view.series);
            total_ns += weight_ns(interval, view.series);
        }
    }
    return total_ns > 0 ? sum / total_ns : NAN;
}

double series_pct_at_least(struct series_view view, double floor)
{
    size_t reached = 0, count = 0;
    vec_each (interval, &view.process->intervals) {
        if (is_in_view(interval, view)) {
            count++;
            reached += interval->values[view.series] >= floor;
        }
    }
    return count ? 100.0 * (double)reached / (double)count : NAN;
}

static int by_value(const void *left, const void *right)
{
    double a = ((const struct series_level *)left)->value;
    double b = ((const struct series_level *)right)->value;
    return (a > b) - (a < b);
}

/* The median of the measured intervals within `window_ns` of one end, and at least of one. */
static struct series_level level_at_end(struct series_view view, uint64_t window_ns, bool closing)
{
    VEC(struct series_level) levels = {0};
    size_t count = view.process->intervals.count;
    for (size_t i = 0; i < count; i++) {
        const struct timeline_interval *interval =
            &view.process->intervals.items[closing ? count - 1 - i : i];
        if (!is_measured(interval, view.series))
            continue;
        uint64_t distance_ns =
            closing ? view.to_ns - interval->end_ns : interval->start_ns - view.from_ns;
        if (levels.count && distance_ns >= window_ns)
            break;
        vec_push(&levels, (struct series_level){interval->values[view.series], interval});
    }
    struct series_level median = {NAN, NULL};
    vec_sort(&levels, by_value);
    if (levels.count)
        median = levels.items[(levels.count - !closing) / 2];
    vec_free(&levels);
    return median;
}

struct series_level series_opening(struct series_view view)
{
    const uint64_t start_up_ns = SECOND_NS;
    uint64_t tenth_ns = (view.to_ns - view.from_ns) / 10;
    return level_at_end(view, tenth_ns > start_up_ns ? tenth_ns : start_up_ns, false);
}

struct series_level series_closing(struct series_view view)
{
    return level_at_end(view, (view.to_ns - view.from_ns) / 10, true);
}

struct series_level series_last(struct series_view view)
{
    return level_at_end(view, 0, true);
}
