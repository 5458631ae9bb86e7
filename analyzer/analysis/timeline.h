/* A capture over time: each process's figures in equal intervals, with what happened meanwhile.
 * Times are nanoseconds since the run began. A value that was not measured is NAN. */
#ifndef ANALYSIS_TIMELINE_H
#define ANALYSIS_TIMELINE_H

#include "model/load.h"

enum { LARGE_BLOCK_BYTES = 128 * 1024 };

enum series {
    SERIES_CPU,           /* percent of one CPU */
    SERIES_RSS,           /* this and the next three are as at the interval's end */
    SERIES_HEAP,          /* live bytes */
    SERIES_LARGE,         /* live bytes in blocks of 128 KiB and up */
    SERIES_FRAGMENTATION, /* percent of the heap's resident memory that live blocks do not fill */
    SERIES_ALLOC_RATE,    /* per second of recording, as is the next */
    SERIES_BYTE_RATE,
    SERIES_WAIT,     /* ns, in the waits that ended in the interval */
    SERIES_WAIT_P95, /* ns, over all acquisitions */
    SERIES_THREADS,
    SERIES_RSS_HEAP, /* the parts of RSS, as when it was last split */
    SERIES_RSS_MAPPINGS,
    SERIES_RSS_FILES,
    SERIES_RSS_OTHER,
    SERIES_COUNT,
    SERIES_FIRST_PART = SERIES_RSS_HEAP,
    SERIES_PARTS = SERIES_COUNT - SERIES_FIRST_PART,
};

struct series_info {
    const char *key; /* in JSON and CSV */
    const char *title;
    enum unit unit;
    const char *meaning;
    bool per_second;
    bool level; /* as at an interval's end, not over its length */
};

extern const struct series_info series_table[SERIES_COUNT];

struct timeline_interval {
    uint64_t start_ns, end_ns; /* cut to the process's life and the selected range */
    uint64_t recorded_ns;      /* the part not paused */
    uint64_t allocs, bytes, acquisitions, contended;
    uint64_t rss_read_ns; /* when its RSS was read */
    uint64_t held_bytes;  /* the heap's resident memory, where fragmentation is known */
    uint32_t snapshots;   /* ticks or samples that fell in it */
    /* It begins, or ends, in a stall. Its counts may then be of other times, or lack its own. */
    bool starts_stalled, ends_stalled;
    double values[SERIES_COUNT];
};

static inline bool timeline_is_stalled(const struct timeline_interval *interval)
{
    return interval->starts_stalled || interval->ends_stalled;
}

/* A phase, or a pause (with a null name). */
struct timeline_span {
    char *name;
    uint64_t start_ns, end_ns;
};

/* A custom metric's last value, or a segment's runs begun, in each of the process's intervals. */
struct timeline_track {
    char *name;
    double *values;
};

typedef VEC(struct timeline_span) timeline_spans;
typedef VEC(struct timeline_track) timeline_tracks;

struct timeline_trim {
    uint64_t time_ns;
    bool supported;
};

struct timeline_process {
    uint32_t pid, distinct_pid;
    uint32_t image;        /* its index in the profile's processes */
    size_t first_interval; /* its place among the total's */
    char *command;
    double cpus; /* available to it */
    uint64_t start_ns, end_ns;
    bool running, debugged, sampled;
    bool resumed; /* after a pause, in which it allocated blocks that are not in its heap */
    double initial[SERIES_COUNT]; /* heap, large blocks and RSS as the first interval began */
    VEC(struct timeline_interval) intervals;
    timeline_spans phases, pauses;
    timeline_tracks metrics, segments;
    VEC(struct timeline_trim) trims;
};

/* A `ctl` command. */
struct timeline_command {
    uint64_t time_ns;
    const char *action; /* start, stop, mark, snapshot or trim */
    char *name;         /* may be empty */
};

struct timeline {
    uint64_t origin_ns;                          /* the run's start on the capture's clock */
    uint64_t from_ns, to_ns, interval_ns;        /* intervals begin at from_ns plus a multiple */
    uint64_t merged_until_ns, longest_merged_ns; /* of the folded time in the range; 0 if none */
    VEC(struct timeline_process) processes;
    struct timeline_process total; /* all processes together; has only intervals */
    VEC(struct timeline_command) commands;
    bool complete;
    char *selection; /* the filter, as options */
    VEC(char *) limitations;
};

struct timeline_options {
    uint64_t interval_ns; /* 0 for the capture's own */
    size_t max_intervals; /* intervals widen to stay within this; 0 for 1,000 */
};

/* For a load of one capture. The times of its processes, intervals, phases, pauses and commands are
 * set before any counter is read, so the sinks of later feeds can use them. Call timeline_free
 * after the load, also if that fails. */
struct feed timeline_feed(struct timeline *timeline, const struct filter *filter,
                          struct timeline_options options);
void timeline_free(struct timeline *timeline);

static inline uint64_t timeline_relative_ns(const struct timeline *timeline, uint64_t capture_ns)
{
    return capture_ns > timeline->origin_ns ? capture_ns - timeline->origin_ns : 0;
}

/* The end of the last interval; after the start even if there is none. */
uint64_t timeline_end_ns(const struct timeline *timeline);
/* Null if it has no interval. */
const struct timeline_process *timeline_find_process(const struct timeline *timeline,
                                                     uint32_t image);
/* The process with the most phases and pauses, for a view that has one lane for all. */
const struct timeline_process *timeline_leading_process(const struct timeline *timeline);
/* The index among a process's intervals for a time within them. */
size_t timeline_interval_at(const struct timeline *timeline, const struct timeline_process *process,
                            uint64_t time_ns);

/* The phase in force as an interval ends, or null. */
const char *timeline_phase_of(const struct timeline_process *process,
                              const struct timeline_interval *interval);

#endif
