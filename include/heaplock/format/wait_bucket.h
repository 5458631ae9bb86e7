/* Wait-time buckets. Each power of ten is a bucket's lower bound, so decade histograms are exact,
 * and a bucket's middle is within 1.6% of everything in it. */
#ifndef HEAPLOCK_FORMAT_WAIT_BUCKET_H
#define HEAPLOCK_FORMAT_WAIT_BUCKET_H

#include <stdint.h>

/* Below 100 ns each value has its own bucket. Above, a decade has 32 buckets for each of the
 * leading digits 1..2, 2..4 and 4..8, and 8 for 8..10. */
enum {
    HL_WAIT_EXACT_NS = 100,
    HL_WAIT_STEPS = 32,
    HL_WAIT_DECADE_BUCKETS = 104,
    HL_WAIT_DECADES = 14,
    HL_WAIT_BUCKETS = HL_WAIT_EXACT_NS + HL_WAIT_DECADES * HL_WAIT_DECADE_BUCKETS,
};

static inline unsigned hl_wait_bucket(uint64_t wait_ns)
{
    if (wait_ns < HL_WAIT_EXACT_NS)
        return (unsigned)wait_ns;
    uint64_t base = HL_WAIT_EXACT_NS;
    unsigned bucket = HL_WAIT_EXACT_NS;
    for (; wait_ns >= base * 10; base *= 10) {
        bucket += HL_WAIT_DECADE_BUCKETS;
        if (bucket == HL_WAIT_BUCKETS)
            return HL_WAIT_BUCKETS - 1;
    }
    for (; wait_ns >= base * 2; base *= 2)
        bucket += HL_WAIT_STEPS;
    return bucket + (unsigned)((wait_ns - base) * HL_WAIT_STEPS / base);
}

/* The least wait in a bucket. Takes 0 to HL_WAIT_BUCKETS, so bucket + 1 gives its end. */
static inline uint64_t hl_wait_bucket_start_ns(unsigned bucket)
{
    if (bucket < HL_WAIT_EXACT_NS)
        return bucket;
    uint64_t base = HL_WAIT_EXACT_NS;
    for (bucket -= HL_WAIT_EXACT_NS; bucket >= HL_WAIT_DECADE_BUCKETS;
         bucket -= HL_WAIT_DECADE_BUCKETS)
        base *= 10;
    base <<= bucket / HL_WAIT_STEPS;
    return base + (bucket % HL_WAIT_STEPS * base + HL_WAIT_STEPS - 1) / HL_WAIT_STEPS;
}

#endif
