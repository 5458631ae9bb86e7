#include "model/rollup.h"

#include "model/wrappers.h"

#include <sys/param.h>

static void move_to_innermost(struct profile *profile, const struct stack *stack)
{
    const struct tally *tally = stack->tally.wide;
    struct tally *site = &profile->functions.items[node_function_id(profile, stack->site)].self;
    struct tally *innermost =
        &profile->functions.items[node_function_id(profile, stack->node)].self;
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        enum tally_sum sum = metric_table[metric].sum;
        if (!metric_table[metric].is_of_innermost)
            continue;
        struct amount amount = {tally->sums[sum], tally->variances[sum]};
        tally_add_amount(innermost, sum, amount);
        tally_add_amount(site, sum,
                         (struct amount){(int64_t)(0 - (uint64_t)amount.bytes), -amount.variance});
    }
}

static void add_rises(int64_t rises[TALLY_SUMS], const struct compact_tally *tally)
{
    for (int sum = 0; tally->wide && sum < TALLY_SUMS; sum++)
        sum_add(&rises[sum], MAX(tally->wide->sums[sum], 0));
#pragma GCC unroll 8
    for (int place = 0; place < COMPACT_SUMS; place++)
        sum_add(&rises[compact_sums[place]], MAX(tally->sums[place], 0));
}

void rollup_profile(struct profile *profile)
{
    wrappers_find_sites(profile);
    vec_each (stack, &profile->stacks) {
        stack->site = node_site(profile, stack->node);
        tally_add_compact(&profile->functions.items[node_function_id(profile, stack->site)].self,
                          &stack->tally);
        if (stack->tally.wide && profile->samples.period_ns)
            move_to_innermost(profile, stack);
        add_rises(profile->rises, &stack->tally);
    }
    vec_each (use, &profile->lock_uses)
        tally_add(&profile->locks.items[use->lock].tally, &use->tally);
}
