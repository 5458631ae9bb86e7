/* A tally is the sum of a set of events: those of one stack, function, lock or thread.
 * Read it through metric_value (metric.h), which knows what a profile did not measure. */
#ifndef MODEL_TALLY_H
#define MODEL_TALLY_H

#include "base/vec.h"

#include <heaplock/format/counter.h>

/* Contended acquisitions by wait bucket (heaplock/format/wait_bucket.h), ascending and sparse. */
struct wait_count {
    uint32_t bucket;
    uint64_t count;
};

struct wait_histogram {
    VEC(struct wait_count) buckets;
    uint64_t max_ns;
};

enum tally_sum {
    SUM_ALLOCS,
    SUM_BYTES,
    SUM_NET_ALLOCS, /* allocated less freed */
    SUM_NET_BYTES,
    SUM_PEAK_BYTES,
    SUM_TEMPORARY_ALLOCS,
    SUM_REALLOCS,
    SUM_LOCKED_ALLOCS,
    SUM_LOCKED_BYTES,
    SUM_ACQUISITIONS,
    SUM_CONTENDED,
    SUM_WAIT_NS, /* timed-out waits included */
    SUM_HOLD_NS,
    SUM_CAUSED_WAIT_NS,
    SUM_FAILED_TRIES,
    SUM_TIMEOUTS,
    SUM_IDLE_NS,
    TALLY_SUMS,
};

/* A zeroed tally is empty. */
struct tally {
    int64_t sums[TALLY_SUMS];
    double allocs_variance, bytes_variance; /* 0 unless sampled */
    struct wait_histogram *waits;           /* owned; null if nothing was contended */
};

/* Under 1 µs, then under each power of ten up to 100 ms, then the rest. */
enum { WAIT_DECADES = 7 };

/* Wraps rather than overflows: a hostile capture may hold any values. */
static inline void sum_add(int64_t *sum, int64_t amount)
{
    *sum = (int64_t)((uint64_t)*sum + (uint64_t)amount);
}

void tally_add(struct tally *tally, const struct tally *other);
/* Adds what a counter says, apart from its share of the peak. `sample_bytes` is its process's.
 * OUTER_LOCK, BLOCKED_BY, SEGMENT and TRIPWIRE counters add nothing: they repeat other events. */
void tally_add_counter(struct tally *tally, const struct hl_counter *counter,
                       uint64_t sample_bytes);
/* Adds only the histogram. */
void tally_add_waits(struct tally *tally, const struct tally *other);
bool tally_is_empty(const struct tally *tally);
/* Frees the histogram and zeroes the tally. */
void tally_clear(struct tally *tally);

/* Nearest-rank, over all acquisitions or over contended ones; 0 if there are none. */
double tally_wait_percentile_ns(const struct tally *tally, unsigned percent, bool contended_only);
/* Contended acquisitions by decade. */
void tally_wait_decades(const struct tally *tally, uint64_t counts[WAIT_DECADES]);
/* What stands for every wait in a bucket. */
double wait_bucket_middle_ns(unsigned bucket);
/* The upper bound of a decade; 0 for the last, which has none. */
uint64_t wait_decade_end_ns(unsigned decade);

#endif
