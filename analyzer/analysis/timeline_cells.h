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
    struct tally unspread; /* with the whole of each merged tick in it, for percentiles */
    uint64_t heap_change, large_change; /* two's complement */
    struct cpu_reading first_cpu, last_cpu;
    struct sample_record sample;       /* the last one */
    struct allocator_record allocator; /* likewise */
    struct memory_record memory;       /* likewise */
    uint32_t ticks, samples, threads;
};

/* What one process did in a merged tick, until that is spread over the cells. */
struct merged_cell {
    uint64_t start_ns, end_ns; /* since the run began */
    size_t first, last;        /* the cells that it covers */
    struct cell sums;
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
    VEC(struct merged_cell) merged;
    struct id_map merged_ids; /* by the tick's time */
};

/* A share of a merged tick has no histogram of waits. */
static inline const struct tally *cell_percentiles(const struct process_cells *cells, size_t index)
{
    const struct cell *cell = &cells->cells.items[index];
    return cells->merged.count ? &cell->unspread : &cell->tally;
}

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

/* timeline_merged.c */
void timeline_merged_lay_out(struct process_cells *cells, const struct timeline *timeline,
                             const struct surveyed_image *image);
/* One cell's part of an amount. The parts add up to it. */
int64_t timeline_merged_share(const struct process_cells *cells, const struct merged_cell *merged,
                              size_t index, int64_t amount);
void timeline_merged_spread(struct process_cells *cells);
void timeline_merged_describe(struct timeline *timeline);
/* Before the cells are freed. */
void timeline_merged_free(struct process_cells *cells);

/* timeline_process.c. Sets the figures of the cells' process, and takes their tracks' values. */
void timeline_fill_process(const struct timeline *timeline, struct process_cells *cells,
                           const struct profile *profile);
/* Sets an interval's counts and rates from its tally and `recorded_ns`. */
void timeline_interval_count(struct timeline_interval *interval, const struct tally *tally,
                             const struct tally *percentiles, const struct profile *profile);

/* timeline_total.c. Sets the total's figures, given both tallies for each of its intervals. */
void timeline_sum_processes(struct timeline *timeline, const struct tally *tallies,
                            const struct tally *percentiles, const struct profile *profile);

#endif
