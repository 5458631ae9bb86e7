/* Sampling by bytes. Points fall on the stream of allocated bytes with exponential gaps, and a
 * block that gets one stands for 1/p blocks, p being its chance of that. A block counts as one
 * byte longer than it is, so that empty ones are sampled too. */
#ifndef RECORD_SAMPLER_H
#define RECORD_SAMPLER_H

#include "record/thread.h"
#include "sys/options.h"

enum { SAMPLER_FILTER_BITS = 16, SAMPLER_LOCK_PERIOD = 128 };

struct weight {
    uint64_t allocs, bytes;
};

/* How many sampled blocks are live, by page, which keeps a small heap's part of it in cache.
 * Most frees stop here. */
extern INTERNAL uint16_t sampler_filter[1 << SAMPLER_FILTER_BITS];

HOT_INLINE uint16_t *sampler_filter_slot(const void *block)
{
    return &sampler_filter[(uintptr_t)block / LEAST_PAGE_BYTES % COUNT_OF(sampler_filter)];
}

HOT_INLINE bool sampler_skips(size_t bytes)
{
    if (bytes >= local.sample_gap_bytes || !options.sample_bytes)
        return false;
    local.sample_gap_bytes -= bytes + 1;
    return true;
}

#define SAMPLE_GAP_SHIELD (UINT64_C(1) << 63)

/* Makes a real call so that what the allocator asks of itself meanwhile is no further chance of a
 * sample. Only while sampling. */
#define UNSAMPLED(call)                                                                            \
    ({                                                                                             \
        uint64_t gap_bytes = local.sample_gap_bytes;                                               \
        local.sample_gap_bytes = SAMPLE_GAP_SHIELD;                                                \
        __auto_type unsampled = call;                                                              \
        local.sample_gap_bytes = gap_bytes;                                                        \
        unsampled;                                                                                 \
    })

HOT_INLINE bool sampler_skips_free(const void *block)
{
    return options.sample_bytes && !__atomic_load_n(sampler_filter_slot(block), __ATOMIC_RELAXED);
}

uint64_t sampler_draw_gap(uint64_t *random);
/* Uncontended acquisitions to skip before the next sample: one less than the period, on average. */
uint32_t sampler_draw_lock_gap(uint64_t *random);
/* Whether a block's fractional count is rounded up. Chance decides, so that there is no bias. */
bool sampler_draw_rounding(uint64_t *random, uint64_t bytes);
struct weight sampler_weigh(uint64_t bytes, bool rounded_up);

#endif
