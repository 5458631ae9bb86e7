#include "model/tally.h"

#include "model/profile.h"

#include <heaplock/format/wait_bucket.h>
#include <math.h>

static inline void add(void *tally, enum tally_sum sum, uint64_t amount)
{
    sum_add(&((struct tally *)tally)->sums[sum], (int64_t)amount);
}

static inline void add_compact(void *tally, enum tally_sum sum, uint64_t amount)
{
    compact_tally_add_sum(tally, sum, (int64_t)amount);
}

static void add_wait_count(struct tally *tally, struct wait_count added, uint64_t max_ns)
{
    if (!tally->waits)
        tally->waits = xcalloc(1, sizeof *tally->waits);
    struct wait_histogram *waits = tally->waits;
    if (max_ns > waits->max_ns)
        waits->max_ns = max_ns;

    size_t low = 0, count = waits->buckets.count;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (waits->buckets.items[middle].bucket < added.bucket)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < count && waits->buckets.items[low].bucket == added.bucket) {
        waits->buckets.items[low].count += added.count;
        return;
    }
    vec_push(&waits->buckets, added);
    struct wait_count *place = &waits->buckets.items[low];
    memmove(place + 1, place, (count - low) * sizeof *place);
    *place = added;
}

void tally_add_waits(struct tally *tally, const struct tally *other)
{
    if (!other->waits)
        return;
    vec_each (wait, &other->waits->buckets)
        add_wait_count(tally, *wait, other->waits->max_ns);
}

void tally_add(struct tally *tally, const struct tally *other)
{
    for (int sum = 0; sum < TALLY_SUMS; sum++)
        add(tally, sum, (uint64_t)other->sums[sum]);
    for (int sum = 0; sum < TALLY_VARIANCES; sum++)
        tally->variances[sum] += other->variances[sum];
    tally_add_waits(tally, other);
}

/* A block of s bytes is sampled with probability p = 1 - exp(-(s+1)/R) and stands for 1/p blocks,
 * so each real block adds 1/p - 1 to the variance of the count. */
static double block_variance(double size, uint64_t sample_bytes)
{
    return 1 / expm1((size + 1) / (double)sample_bytes);
}

/* Which of a counter's blocks are still live is not known, so they are taken to be of the size
 * that gives the most variance. */
static double least_size(const struct hl_counter *counter)
{
    unsigned size_class = counter->key & HL_KEY_CLASS_MASK;
    return size_class < HL_SIZE_CLASSES ? (double)size_class_min(size_class) : 0;
}

double sampled_bytes_variance(const struct hl_counter *counter, int64_t bytes,
                              uint64_t sample_bytes)
{
    double size = least_size(counter);
    return (double)bytes * (size + 1) * block_variance(size, sample_bytes);
}

static void add_sampling_variance(struct tally *tally, const struct hl_counter *counter,
                                  uint64_t sample_bytes)
{
    const uint64_t *values = counter->values;
    double *variances = tally->variances;
    double allocs = (double)values[HL_HEAP_ALLOCS], bytes = (double)values[HL_HEAP_BYTES];
    if (allocs > 0) {
        double size = bytes / allocs, variance = allocs * block_variance(size, sample_bytes);
        variances[SUM_ALLOCS] += variance;
        variances[SUM_BYTES] += variance * size * size;
    }
    double byte_variance = amount_of(counter, 1, sample_bytes).variance;
    variances[SUM_GROWTH_BYTES] += bytes * byte_variance;
    if (counter->key & HL_KEY_SUPPRESSED)
        return;
    variances[SUM_LEAKED_BYTES] += (bytes - (double)values[HL_HEAP_FREED_BYTES]) * byte_variance;
    variances[SUM_LEAKED_ALLOCS] += (allocs - (double)values[HL_HEAP_FREES]) *
                                    block_variance(least_size(counter), sample_bytes);
}

typedef void sum_adder(void *tally, enum tally_sum sum, uint64_t amount);

/* For either kind of tally. */
__attribute__((always_inline)) static inline void add_heap(void *tally, sum_adder *add,
                                                           const struct hl_counter *counter)
{
    const uint64_t *values = counter->values;
    add(tally, SUM_ALLOCS, values[HL_HEAP_ALLOCS]);
    add(tally, SUM_BYTES, values[HL_HEAP_BYTES]);
    if (!(counter->key & HL_KEY_SUPPRESSED)) {
        add(tally, SUM_LEAKED_ALLOCS, values[HL_HEAP_ALLOCS] - values[HL_HEAP_FREES]);
        add(tally, SUM_LEAKED_BYTES, values[HL_HEAP_BYTES] - values[HL_HEAP_FREED_BYTES]);
    }
    add(tally, SUM_GROWTH_BYTES, values[HL_HEAP_BYTES]);
    add(tally, SUM_TEMPORARY_ALLOCS, values[HL_HEAP_TEMPORARY]);
    if (counter->key & HL_KEY_REALLOC)
        add(tally, SUM_REALLOCS, values[HL_HEAP_ALLOCS]);
    if (hl_detail_lock(counter->detail)) {
        add(tally, SUM_LOCKED_ALLOCS, values[HL_HEAP_ALLOCS]);
        add(tally, SUM_LOCKED_BYTES, values[HL_HEAP_BYTES]);
    }
}

static void add_samples(struct tally *tally, const uint64_t *values)
{
    add(tally, SUM_CPU_NS, values[HL_SAMPLES_CPU_NS]);
    add(tally, SUM_KERNEL_CPU_NS, values[HL_SAMPLES_KERNEL_NS]);
    add(tally, SUM_ALLOC_CPU_NS, values[HL_SAMPLES_ALLOCATOR_NS]);
    add(tally, SUM_BLOCKED_NS, values[HL_SAMPLES_BLOCKED_NS]);
    add(tally, SUM_UNHOOKED_FUTEX_NS, values[HL_SAMPLES_UNHOOKED_NS]);
    tally->variances[SUM_CPU_NS] +=
        (double)values[HL_SAMPLES_CPU_NS] * (double)values[HL_SAMPLES_EACH_NS];
    tally->variances[SUM_BLOCKED_NS] +=
        (double)values[HL_SAMPLES_BLOCKED_NS] * (double)values[HL_SAMPLES_EACH_NS];
}

void tally_add_counter(struct tally *tally, const struct hl_counter *counter, uint64_t sample_bytes)
{
    const uint64_t *values = counter->values;
    switch (hl_key_kind(counter->key)) {
    case HL_COUNTER_HEAP:
        add_heap(tally, add, counter);
        if (sample_bytes)
            add_sampling_variance(tally, counter, sample_bytes);
        break;
    case HL_COUNTER_LOCK:
        add(tally, SUM_ACQUISITIONS, values[HL_LOCK_ACQUISITIONS]);
        if (counter->key & HL_KEY_WAIT_ONLY)
            add(tally, SUM_WAIT_ONLY_ACQUISITIONS, values[HL_LOCK_ACQUISITIONS]);
        add(tally, SUM_HOLD_NS, values[HL_LOCK_HOLD_NS]);
        add(tally, SUM_FAILED_TRIES, values[HL_LOCK_FAILED_TRIES]);
        add(tally, SUM_TIMEOUTS, values[HL_LOCK_TIMEOUTS]);
        add(tally, SUM_WAIT_NS, values[HL_LOCK_TIMEOUT_NS]);
        break;
    case HL_COUNTER_WAIT:
        add(tally, SUM_CONTENDED, values[HL_WAIT_COUNT]);
        add(tally, SUM_WAIT_NS, values[HL_WAIT_NS]);
        if (values[HL_WAIT_COUNT] || values[HL_WAIT_MAX_NS]) /* else it is a piece of a wait */
            add_wait_count(
                tally,
                (struct wait_count){hl_detail_bucket(counter->detail), values[HL_WAIT_COUNT]},
                values[HL_WAIT_MAX_NS]);
        break;
    case HL_COUNTER_CAUSED:
        add(tally, SUM_CAUSED_WAIT_NS, values[0]);
        break;
    case HL_COUNTER_IDLE:
        add(tally, counter_is_other_wait(counter) ? SUM_OTHER_WAIT_NS : SUM_IDLE_NS,
            values[HL_TIMED_NS]);
        break;
    case HL_COUNTER_MAPPED:
        add(tally, SUM_MAPPED_BYTES, values[HL_MAPPED_BYTES]);
        add(tally, SUM_MAPPED_LIVE_BYTES,
            values[HL_MAPPED_BYTES] - values[HL_MAPPED_UNMAPPED_BYTES]);
        break;
    case HL_COUNTER_RESIDENT:
        add(tally, SUM_MAPPED_RESIDENT_BYTES, values[HL_RESIDENT_BYTES]);
        add(tally, SUM_MAPPED_GROWTH_BYTES, values[HL_RESIDENT_GROWTH_BYTES]);
        break;
    case HL_COUNTER_LOST:
        add(tally, SUM_LOST_ALLOCS, values[HL_LOST_ALLOCS]);
        add(tally, SUM_LOST_BYTES, values[HL_LOST_BYTES]);
        add(tally, SUM_DIRECTLY_LOST_BYTES, values[HL_LOST_DIRECTLY_BYTES]);
        break;
    case HL_COUNTER_SAMPLES:
        add_samples(tally, values);
        break;
    default:
        break;
    }
}

void compact_tally_add_counter(struct compact_tally *tally, const struct hl_counter *counter,
                               uint64_t sample_bytes)
{
    if (!tally->wide && !sample_bytes && hl_key_kind(counter->key) == HL_COUNTER_HEAP)
        add_heap(tally, add_compact, counter);
    else
        tally_add_counter(compact_tally_widen(tally), counter, sample_bytes);
}

bool tally_is_empty(const struct tally *tally)
{
    for (int sum = 0; sum < TALLY_SUMS; sum++)
        if (tally->sums[sum])
            return false;
    return true;
}

void tally_clear(struct tally *tally)
{
    if (tally->waits)
        vec_free(&tally->waits->buckets);
    free(tally->waits);
    *tally = (struct tally){0};
}

double wait_bucket_middle_ns(unsigned bucket)
{
    return floor((double)(hl_wait_bucket_start_ns(bucket) + hl_wait_bucket_start_ns(bucket + 1)) /
                 2);
}

double tally_wait_percentile_ns(const struct tally *tally, unsigned percent, enum tally_sum among)
{
    if (!tally->waits)
        return 0;
    double contended = (double)tally->sums[SUM_CONTENDED], max_ns = (double)tally->waits->max_ns;
    double all = fmax((double)tally->sums[among], contended);
    double rank = ceil(all * percent / 100), seen = all - contended;
    if (rank <= seen)
        return 0;
    if (rank >= all)
        return max_ns;
    vec_each (wait, &tally->waits->buckets) {
        seen += (double)wait->count;
        if (rank <= seen)
            return fmin(wait_bucket_middle_ns(wait->bucket), max_ns);
    }
    return max_ns;
}

uint64_t wait_decade_end_ns(unsigned decade)
{
    static const uint64_t ends[WAIT_DECADES] = {1000, 10000, 100000, 1000000, 10000000, 100000000};
    return ends[decade];
}

void tally_wait_decades(const struct tally *tally, uint64_t counts[WAIT_DECADES])
{
    memset(counts, 0, WAIT_DECADES * sizeof *counts);
    if (!tally->waits)
        return;
    unsigned decade = 0;
    vec_each (wait, &tally->waits->buckets) {
        while (decade + 1 < WAIT_DECADES &&
               hl_wait_bucket_start_ns(wait->bucket) >= wait_decade_end_ns(decade))
            decade++;
        counts[decade] += wait->count;
    }
}
