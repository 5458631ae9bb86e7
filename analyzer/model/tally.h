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

/* Those with a sampling variance come first. */
enum tally_sum {
#define WITH_VARIANCE(name, ...) SUM_##name,
#define SUMMED(...)
#define DERIVED(...)
#include "model/metric_rows.h"
    TALLY_VARIANCES,
    LAST_WITH_VARIANCE = TALLY_VARIANCES - 1,
#define WITH_VARIANCE(...)
#define SUMMED(name, ...) SUM_##name,
#define DERIVED(...)
#include "model/metric_rows.h"
    TALLY_SUMS,
};

/* A zeroed tally is empty. */
struct tally {
    int64_t sums[TALLY_SUMS];
    double variances[TALLY_VARIANCES]; /* 0 unless sampled */
    struct wait_histogram *waits;      /* owned; null if nothing was contended */
};

/* Bytes, with their sampling variance. */
struct amount {
    int64_t bytes;
    double variance;
};

/* Under 1 µs, then under each power of ten up to 100 ms, then the rest. */
enum { WAIT_DECADES = 7 };

/* Wraps rather than overflows: a hostile capture may hold any values. */
static inline void sum_add(int64_t *sum, int64_t amount)
{
    *sum = (int64_t)((uint64_t)*sum + (uint64_t)amount);
}

static inline void amount_add(struct amount *amount, struct amount other)
{
    sum_add(&amount->bytes, other.bytes);
    amount->variance += other.variance;
}

static inline void tally_add_amount(struct tally *tally, enum tally_sum sum, struct amount amount)
{
    sum_add(&tally->sums[sum], amount.bytes);
    tally->variances[sum] += amount.variance;
}

/* Past waits.h, this nature marks the IDLE and BLOCKED_BY counters of what is neither idling nor a
 * wait for a lock. Such an IDLE counter has the bucket and values of a WAIT counter. */
static inline bool counter_is_other_wait(const struct hl_counter *counter)
{
    return hl_key_kind(counter->key) > HL_COUNTER_OUTER_LOCK &&
           hl_key_nature(counter->key) == HL_NATURE_UNKNOWN;
}

double sampled_bytes_variance(const struct hl_counter *counter, int64_t bytes,
                              uint64_t sample_bytes);

/* Some of a heap counter's bytes. The variance is in proportion, so a free cancels its block's. */
static inline struct amount amount_of(const struct hl_counter *counter, int64_t bytes,
                                      uint64_t sample_bytes)
{
    return (struct amount){bytes,
                           sample_bytes ? sampled_bytes_variance(counter, bytes, sample_bytes) : 0};
}

void tally_add(struct tally *tally, const struct tally *other);
/* Adds what a counter says, apart from its share of the peak and what its frees take off growth,
 * which both depend on the selected time. `sample_bytes` is its process's.
 * OUTER_LOCK, BLOCKED_BY, SEGMENT and TRIPWIRE counters add nothing: they repeat other events. */
void tally_add_counter(struct tally *tally, const struct hl_counter *counter,
                       uint64_t sample_bytes);
/* Adds only the histogram. */
void tally_add_waits(struct tally *tally, const struct tally *other);
bool tally_is_empty(const struct tally *tally);
/* Frees the histogram and zeroes the tally. */
void tally_clear(struct tally *tally);

/* Nearest-rank, among the calls that a sum counts; 0 if there are none. */
double tally_wait_percentile_ns(const struct tally *tally, unsigned percent, enum tally_sum among);
/* Contended acquisitions by decade. */
void tally_wait_decades(const struct tally *tally, uint64_t counts[WAIT_DECADES]);
/* What stands for every wait in a bucket. */
double wait_bucket_middle_ns(unsigned bucket);
/* The upper bound of a decade; 0 for the last, which has none. */
uint64_t wait_decade_end_ns(unsigned decade);

#endif
