#include "model/rollup.h"

#include "model/wrappers.h"

#include <sys/param.h>

struct links {
    uint32_t first_child, next_sibling, stack; /* stack is an index plus one */
};

static inline void add_signed(struct tally *restrict tally, const struct tally *restrict other,
                              bool negated)
{
#pragma GCC unroll 32
    for (int sum = 0; sum < TALLY_SUMS; sum++)
        sum_add(&tally->sums[sum],
                negated ? (int64_t)(0 - (uint64_t)other->sums[sum]) : other->sums[sum]);
    for (int sum = 0; sum < TALLY_VARIANCES; sum++)
        tally->variances[sum] += negated ? -other->variances[sum] : other->variances[sum];
}

static struct links *link_nodes(const struct profile *profile)
{
    struct links *links = xcalloc(profile->nodes.count, sizeof *links);
    for (uint32_t node = (uint32_t)profile->nodes.count; --node;) {
        struct links *parent = &links[node_parent(profile, node)];
        links[node].next_sibling = parent->first_child;
        parent->first_child = node;
    }
    for (size_t i = 0; i < profile->stacks.count; i++)
        links[profile->stacks.items[i].node].stack = (uint32_t)i + 1;
    return links;
}

/* One walk of the tree with a running sum. A function gets what the sum gains between entering and
 * leaving each of its outermost calls, so recursion counts once and no node needs a tally. */
static void sum_inclusive(struct profile *profile)
{
    struct links *links = link_nodes(profile);
    uint32_t *open_calls = xcalloc(profile->functions.count, sizeof *open_calls);
    struct function *functions = profile->functions.items;
    struct tally running = {0};
    for (uint32_t node = links[0].first_child; node;) {
        uint32_t function = node_function_id(profile, node);
        if (!open_calls[function]++)
            add_signed(&functions[function].total, &running, true);
        if (links[node].stack)
            add_signed(&running, &profile->stacks.items[links[node].stack - 1].tally, false);
        uint32_t next = links[node].first_child;
        for (; !next && node; node = node_parent(profile, node)) {
            function = node_function_id(profile, node);
            if (!--open_calls[function])
                add_signed(&functions[function].total, &running, false);
            next = links[node].next_sibling;
        }
        node = next;
    }
    if (links[0].stack)
        add_signed(&functions[0].total, &profile->stacks.items[links[0].stack - 1].tally, false);
    free(open_calls);
    free(links);
}

/* Histograms cannot be subtracted, but few stacks have one. */
static void sum_inclusive_waits(struct profile *profile)
{
    const struct stack **last_added = xcalloc(profile->functions.count, sizeof *last_added);
    vec_each (stack, &profile->stacks) {
        if (!stack->tally.waits)
            continue;
        uint32_t node = stack->node;
        do {
            uint32_t function = node_function_id(profile, node);
            if (last_added[function] != stack)
                tally_add_waits(&profile->functions.items[function].total, &stack->tally);
            last_added[function] = stack;
        } while ((node = node_parent(profile, node)));
    }
    free(last_added);
}

static void add_to_self(struct profile *profile, const struct stack *stack)
{
    struct tally *site = &profile->functions.items[node_function_id(profile, stack->site)].self;
    struct tally *innermost =
        &profile->functions.items[node_function_id(profile, stack->node)].self;
    tally_add(site, &stack->tally);
    for (int metric = 0; profile->samples.period_ns && metric < METRIC_COUNT; metric++) {
        enum tally_sum sum = metric_table[metric].sum;
        if (!metric_table[metric].is_of_innermost)
            continue;
        struct amount amount = {stack->tally.sums[sum], stack->tally.variances[sum]};
        tally_add_amount(innermost, sum, amount);
        tally_add_amount(site, sum,
                         (struct amount){(int64_t)(0 - (uint64_t)amount.bytes), -amount.variance});
    }
}

void rollup_profile(struct profile *profile)
{
    wrappers_find_sites(profile);
    vec_each (stack, &profile->stacks) {
        stack->site = node_site(profile, stack->node);
        add_to_self(profile, stack);
        for (int sum = 0; sum < TALLY_SUMS; sum++)
            sum_add(&profile->rises[sum], MAX(stack->tally.sums[sum], 0));
    }
    sum_inclusive(profile);
    sum_inclusive_waits(profile);
    vec_each (use, &profile->lock_uses)
        tally_add(&profile->locks.items[use->lock].tally, &use->tally);
}
