#include "record/sampler.h"

#include "sys/options.h"

#define LN_2 0.6931471805599453

enum { SERIES_TERMS = 12 };

uint16_t sampler_filter[1 << SAMPLER_FILTER_BITS];

/* SplitMix64. */
static uint64_t next_random(uint64_t *state)
{
    uint64_t word = *state += UINT64_C(0x9e3779b97f4a7c15);
    word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
    return word ^ word >> 31;
}

/* -ln(word / 2^64), by the series for artanh. The preload does without libm. */
static OUT_OF_LINE uint64_t scaled_exponential(uint64_t word, uint64_t mean)
{
    int halvings = __builtin_clzll(word | 1);
    double fraction = (double)((word | 1) << halvings >> 11) * 0x1p-53;
    double ratio = (1 - fraction) / (1 + fraction), power = ratio, sum = 0;
    for (int term = 0; term < SERIES_TERMS; term++) {
        sum += power / (2 * term + 1);
        power *= ratio * ratio;
    }
    return (uint64_t)((halvings * LN_2 + 2 * sum) * (double)mean);
}

/* 1 - e^-x, from the series at a small fraction of x, doubled back up. */
static double chance_of_sample(uint64_t bytes)
{
    double x = (double)(bytes + 1) / (double)options.sample_bytes;
    if (x > 40)
        return 1;
    int doublings = 0;
    for (; x > 0x1p-6; doublings++)
        x /= 2;
    double chance = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4 * (1 - x / 5))));
    while (doublings--)
        chance *= 2 - chance;
    return chance;
}

/* The count, in units of 2^-16. */
static OUT_OF_LINE struct weight fine_weight(uint64_t bytes)
{
    double count = 1 / chance_of_sample(bytes);
    return (struct weight){(uint64_t)(count * 0x1p16), (uint64_t)(count * (double)bytes + 0.5)};
}

/* The target's rounding mode and exception flags must neither affect nor feel our arithmetic. */
static struct weight weigh_safely(uint64_t bytes)
{
    uint64_t mode = arch_float_reset();
    volatile struct weight weight = fine_weight(*(volatile uint64_t *)&bytes);
    arch_float_restore(mode);
    return weight;
}

uint64_t sampler_draw_gap(uint64_t *random)
{
    volatile uint64_t word = next_random(random);
    uint64_t mode = arch_float_reset();
    word = scaled_exponential(word, options.sample_bytes);
    arch_float_restore(mode);
    return word;
}

uint32_t sampler_draw_lock_gap(uint64_t *random)
{
    uint32_t gap = 0;
    for (;;)
        for (uint64_t word = next_random(random), i = 0; i < 8; i++, gap++)
            if ((word >> 8 * i) % SAMPLER_LOCK_PERIOD == 0)
                return gap;
}

bool sampler_draw_rounding(uint64_t *random, uint64_t bytes)
{
    return (uint16_t)next_random(random) < (uint16_t)weigh_safely(bytes).allocs;
}

struct weight sampler_weigh(uint64_t bytes, bool rounded_up)
{
    struct weight weight = weigh_safely(bytes);
    return (struct weight){(weight.allocs >> 16) + rounded_up, weight.bytes};
}
