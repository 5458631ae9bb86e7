#include "model/merged_time.h"

#include <sys/param.h>

static int compare_starts(const void *left, const void *right)
{
    const struct merged_time *a = left, *b = right;
    return (a->first_ns > b->first_ns) - (a->first_ns < b->first_ns);
}

void merged_times_join(merged_times *times)
{
    vec_sort(times, compare_starts);
    size_t kept = 0;
    vec_each (next, times) {
        struct merged_time *last = kept ? &times->items[kept - 1] : NULL;
        if (next->last_ns < next->first_ns || next->last_ns == UINT64_MAX)
            continue;
        if (last && next->first_ns <= last->last_ns)
            last->last_ns = MAX(last->last_ns, next->last_ns);
        else
            times->items[kept++] = *next;
    }
    times->count = kept;
}

static int compare_time(const void *time, const void *item)
{
    const struct merged_time *merged = item;
    uint64_t time_ns = *(const uint64_t *)time;
    return (time_ns > merged->last_ns) - (time_ns < merged->first_ns);
}

const struct merged_time *merged_time_at(const merged_times *times, uint64_t time_ns)
{
    return times->count
               ? bsearch(&time_ns, times->items, times->count, sizeof *times->items, compare_time)
               : NULL;
}

const struct merged_time *merged_time_cut_at(const merged_times *times, uint64_t time_ns)
{
    const struct merged_time *merged = merged_time_at(times, time_ns);
    return merged && merged->first_ns < time_ns ? merged : NULL;
}
