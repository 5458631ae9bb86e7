/* A tally for each of very many stacks. Most only allocate and free, which takes a few small sums.
 * One that is given anything else, or outgrows 32 bits, widens into a whole tally. */
#ifndef MODEL_COMPACT_TALLY_H
#define MODEL_COMPACT_TALLY_H

#include "model/tally.h"

enum { COMPACT_SUMS = 8 };

static const enum tally_sum compact_sums[COMPACT_SUMS] = {
    SUM_ALLOCS,     SUM_BYTES,        SUM_LEAKED_ALLOCS,    SUM_LEAKED_BYTES,
    SUM_PEAK_BYTES, SUM_GROWTH_BYTES, SUM_TEMPORARY_ALLOCS, SUM_REALLOCS};

/* A zeroed one is empty. */
struct compact_tally {
    struct tally *wide;         /* owned; if it is not null, it has everything */
    int32_t sums[COMPACT_SUMS]; /* in the order of compact_sums; zero once it is wide */
};

/* The result lasts as long as the tally. */
struct tally *compact_tally_widen(struct compact_tally *tally);
void compact_tally_clear(struct compact_tally *tally);

/* As tally_add_counter. */
void compact_tally_add_counter(struct compact_tally *tally, const struct hl_counter *counter,
                               uint64_t sample_bytes);

/* COMPACT_SUMS if it has none. For a constant, the compiler works it out. */
static inline int compact_place_of(enum tally_sum sum)
{
#pragma GCC unroll 8
    for (int place = 0; place < COMPACT_SUMS; place++)
        if (compact_sums[place] == sum)
            return place;
    return COMPACT_SUMS;
}

static inline int64_t compact_tally_sum(const struct compact_tally *tally, enum tally_sum sum)
{
    int place = compact_place_of(sum);
    return tally->wide ? tally->wide->sums[sum] : place < COMPACT_SUMS ? tally->sums[place] : 0;
}

__attribute__((always_inline)) static inline void
compact_tally_add_sum(struct compact_tally *tally, enum tally_sum sum, int64_t amount)
{
    int place = compact_place_of(sum);
    int32_t result = 0;
    if (!tally->wide && place < COMPACT_SUMS &&
        !__builtin_add_overflow(tally->sums[place], amount, &result))
        tally->sums[place] = result;
    else if (amount)
        sum_add(&compact_tally_widen(tally)->sums[sum], amount);
}

static inline void compact_tally_add_amount(struct compact_tally *tally, enum tally_sum sum,
                                            struct amount amount)
{
    if (amount.variance != 0)
        tally_add_amount(compact_tally_widen(tally), sum, amount);
    else
        compact_tally_add_sum(tally, sum, amount.bytes);
}

static inline void tally_add_compact_sums(struct tally *tally, const int32_t sums[COMPACT_SUMS])
{
#pragma GCC unroll 8
    for (int place = 0; place < COMPACT_SUMS; place++)
        sum_add(&tally->sums[compact_sums[place]], sums[place]);
}

static inline void tally_add_compact(struct tally *tally, const struct compact_tally *other)
{
    if (other->wide)
        tally_add(tally, other->wide);
    else
        tally_add_compact_sums(tally, other->sums);
}

/* As a whole tally, which borrows any histogram. */
static inline struct tally compact_tally_expand(const struct compact_tally *tally)
{
    struct tally whole = tally->wide ? *tally->wide : (struct tally){0};
    tally_add_compact_sums(&whole, tally->sums);
    return whole;
}

#endif
