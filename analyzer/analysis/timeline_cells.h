/* The raw sums that a timeline is made from. Private to the timeline's files. */
#ifndef ANALYSIS_TIMELINE_CELLS_H
#define ANALYSIS_TIMELINE_CELLS_H

#include "analysis/timeline.h"
#include "base/hash.h"
#include "model/profile.h"
#include "trace/record.h"

#include <math.h>

/* All times here are on the capture's clock. A reading with time 0 is absent. */
struct cpu_reading {
    uint64_t time_ns, cpu_ns;
};

/* What one process did in one interval. */
struct cell {
    struct tally tally;
    uint64_t heap_change, large_change; /* two's complement */
    struct cpu_reading first_cpu, last_cpu;
    struct sample_record sample;       /* the last one */
    struct allocator_record allocator; /* likewise */
    struct memory_record memory;       /* likewise */
    uint32_t ticks, samples, threads;
};

struct named_track {
    const char *name;
    double *values; /* one for each cell */
    UT_hash_handle hh;
};

struct process_cells {
    struct timeline_process *process; /* null if it has no interval */
    uint64_t from_ns, to_ns;          /* of its intervals */
    bool ends_within; /* the timeline, so records timed after its end belong to its last cell */
    VEC(struct cell) cells;    /* one for each interval */
    struct cell before, after; /* outside them */
    struct named_track *metrics, *segments;
};

/* Whether parts with this sum may stand for that RSS. */
static inline bool rss_is_near(double rss_bytes, double split_bytes)
{
    return fabs(rss_bytes - split_bytes) <= fmax(split_bytes / 10, 4 << 20);
}

/* timeline_layout.c. Sets all but the figures and the limitations. */
void timeline_lay_out(struct timeline *timeline, const struct scope *scope,
                      struct timeline_options options);
/* The longest interval that a process was recorded with. */
uint64_t timeline_finest_ns(const struct profile *profile);

/* timeline_process.c. Sets the figures of the cells' process, and takes their tracks' values. */
void timeline_fill_process(const struct timeline *timeline, struct process_cells *cells,
                           const struct profile *profile);
/* Sets an interval's counts and rates from its tally and `recorded_ns`. */
void timeline_interval_count(struct timeline_interval *interval, const struct tally *tally,
                             const struct profile *profile);

/* timeline_total.c. Sets the total's figures, given a tally for each of its intervals. */
void timeline_sum_processes(struct timeline *timeline, const struct tally *tallies,
                            const struct profile *profile);

#endif
