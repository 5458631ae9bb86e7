/* Statistics over one series of one process. Intervals where it is unmeasured are left out,
 * and a statistic of no intervals is NAN. */
#ifndef ANALYSIS_SERIES_H
#define ANALYSIS_SERIES_H

#include "analysis/timeline.h"

struct series_view {
    const struct timeline_process *process;
    enum series series;
    bool measured;           /* in any interval */
    uint64_t from_ns, to_ns; /* from the first measured interval to the last */
    uint64_t snapshots;
    double coverage; /* the measured part of the process's time, 0 to 1 */
};

struct series_level {
    double value;
    const struct timeline_interval *interval; /* the one that had it */
};

struct series_view series_view(const struct timeline_process *process, enum series series);
struct series_view series_half(struct series_view view, bool second);

/* Of the first interval that belongs to it. */
uint64_t series_start_ns(struct series_view view);

/* Weighted by time. */
double series_mean(struct series_view view);
/* The percentage of intervals at or above `floor`. */
double series_pct_at_least(struct series_view view, double floor);

/* Medians of the first tenth (at least a second) and the last tenth, so that start-up, shutdown
 * and a passing spike are not taken for a trend. */
struct series_level series_opening(struct series_view view);
struct series_level series_closing(struct series_view view);
struct series_level series_last(struct series_view view);

#endif
