/* The raw sums that a timeline is made from. Private to the timeline's files. */
#ifndef ANALYSIS_TIMELINE_CELLS_H
#define ANALYSIS_TIMELINE_CELLS_H

#include "analysis/timeline.h"
#include "model/profile.h"
#include "trace/record.h"

#include <uthash.h>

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
    uint32_t ticks, samples, threads;
};

struct named_track {
    const char *name;
    double *values; /* one for each cell */
    UT_hash_handle hh;
};

/* A mark (with a name) or a switch. */
struct change {
    uint64_t time_ns;
    const char *name;
    bool recording;
};
typedef VEC(struct change) change_list;

struct process_cells {
    bool read, debugged;
    bool ends_in_grid; /* so records timed after its end belong to its last cell */
    uint32_t serial;
    uint64_t from_ns, to_ns; /* its life within the grid; it has no cells if they do not meet */
    uint64_t last_tick_ns;
    uint64_t failed_ns; /* when recording stopped for good, or 0 */
    size_t first_index; /* of its cells in the grid */
    VEC(struct cell) cells;
    struct cell before, after; /* outside the grid */
    change_list marks, switches;
    struct named_track *metrics, *segments;
    VEC(struct timeline_trim) trims;
};

struct grid {
    uint64_t origin_ns, from_ns, to_ns, interval_ns;
};

/* What timeline_process_from needs to know of the whole load. */
struct cell_source {
    const struct profile *profile;
    const struct filter *filter;
    struct grid grid;
};

static inline uint64_t grid_relative_ns(const struct grid *grid, uint64_t time_ns)
{
    return time_ns > grid->origin_ns ? time_ns - grid->origin_ns : 0;
}

/* Sorts the marks and switches of `cells`, and takes its tracks' values. */
struct timeline_process timeline_process_from(struct process_cells *cells,
                                              const struct process *process,
                                              const struct cell_source *source);
void timeline_process_free(struct timeline_process *process);

/* Whether --phase, if given, selects this phase. */
bool timeline_selects_phase(const struct filter *filter, const char *phase);

/* Sets an interval's counts and rates from its tally and `recorded_ns`. */
void timeline_interval_count(struct timeline_interval *interval, const struct tally *tally,
                             const struct profile *profile);

/* Fills timeline->total from its processes, and from a tally for each of its intervals. */
void timeline_sum_processes(struct timeline *timeline, const struct tally *tallies, size_t count,
                            const struct profile *profile);

#endif
