/* Sums stacks into every function that they pass through. Many commands never ask. */
#include "model/names.h"

struct links {
    uint32_t first_child, next_sibling;
    uint32_t stack : 31;   /* an index plus one */
    uint32_t has_wide : 1; /* its own stack's tally is, or one below it */
};

/* One walk of the tree with running sums. A function gets what they gain between entering and
 * leaving each of its outermost calls, so recursion counts once and no node needs a tally. */
struct walk {
    const struct profile *profile;
    struct links *links;
    uint32_t *open_calls; /* by function, as are the next two */
    struct tally *totals;
    int64_t (*compact_totals)[COMPACT_SUMS];
    struct tally running;
    int64_t compact_running[COMPACT_SUMS];
};

static struct links *link_nodes(const struct profile *profile)
{
    struct links *links = xcalloc(profile->nodes.count, sizeof *links);
    for (uint32_t node = (uint32_t)profile->nodes.count; --node;) {
        struct links *parent = &links[node_parent(profile, node)];
        links[node].next_sibling = parent->first_child;
        parent->first_child = node;
    }
    vec_each (stack, &profile->stacks) {
        links[stack->node].stack = (uint32_t)(stack - profile->stacks.items) + 1;
        for (uint32_t node = stack->node; stack->tally.wide && !links[node].has_wide;
             node = node_parent(profile, node))
            links[node].has_wide = true;
    }
    return links;
}

static inline void add_sums(int64_t *restrict sums, const int64_t *restrict others, int count,
                            bool negated)
{
#pragma GCC unroll 32
    for (int sum = 0; sum < count; sum++)
        sum_add(&sums[sum], negated ? (int64_t)(0 - (uint64_t)others[sum]) : others[sum]);
}

static inline void add_signed(struct tally *restrict tally, const struct tally *restrict other,
                              bool negated)
{
    add_sums(tally->sums, other->sums, TALLY_SUMS, negated);
    for (int sum = 0; sum < TALLY_VARIANCES; sum++)
        tally->variances[sum] += negated ? -other->variances[sum] : other->variances[sum];
}

__attribute__((always_inline)) static inline void add_running(struct walk *walk, uint32_t node,
                                                              uint32_t function, bool negated)
{
    add_sums(walk->compact_totals[function], walk->compact_running, COMPACT_SUMS, negated);
    if (walk->links[node].has_wide)
        add_signed(&walk->totals[function], &walk->running, negated);
}

static void enter(struct walk *walk, uint32_t node)
{
    uint32_t function = node_function_id(walk->profile, node), stack = walk->links[node].stack;
    if (!walk->open_calls[function]++)
        add_running(walk, node, function, true);
    if (!stack)
        return;
    const struct compact_tally *own = &walk->profile->stacks.items[stack - 1].tally;
    if (own->wide)
        add_signed(&walk->running, own->wide, false);
    for (int place = 0; place < COMPACT_SUMS; place++)
        sum_add(&walk->compact_running[place], own->sums[place]);
}

static void leave(struct walk *walk, uint32_t node)
{
    uint32_t function = node_function_id(walk->profile, node);
    if (!--walk->open_calls[function])
        add_running(walk, node, function, false);
}

static void sum_through_functions(const struct profile *profile, struct tally *totals)
{
    size_t count = profile->functions.count;
    struct walk walk = {profile,
                        link_nodes(profile),
                        xcalloc(count, sizeof *walk.open_calls),
                        totals,
                        xcalloc(count, sizeof *walk.compact_totals),
                        .running = {.waits = NULL}};
    for (uint32_t node = walk.links[0].first_child, next = 0; node; node = next) {
        enter(&walk, node);
        for (next = walk.links[node].first_child; !next && node;
             node = node_parent(profile, node)) {
            leave(&walk, node);
            next = walk.links[node].next_sibling;
        }
    }
    for (size_t id = 0; id < count; id++)
        for (int place = 0; place < COMPACT_SUMS; place++)
            sum_add(&totals[id].sums[compact_sums[place]], walk.compact_totals[id][place]);
    if (walk.links[0].stack) {
        struct tally root =
            compact_tally_expand(&profile->stacks.items[walk.links[0].stack - 1].tally);
        add_signed(&totals[0], &root, false);
    }
    free(walk.compact_totals);
    free(walk.open_calls);
    free(walk.links);
}

/* Histograms cannot be subtracted, but few stacks have one. */
static void sum_waits(const struct profile *profile, struct tally *totals)
{
    const struct stack **last_added = xcalloc(profile->functions.count, sizeof *last_added);
    vec_each (stack, &profile->stacks) {
        if (!stack->tally.wide || !stack->tally.wide->waits)
            continue;
        uint32_t node = stack->node;
        do {
            uint32_t function = node_function_id(profile, node);
            if (last_added[function] != stack)
                tally_add_waits(&totals[function], stack->tally.wide);
            last_added[function] = stack;
        } while ((node = node_parent(profile, node)));
    }
    free(last_added);
}

const struct tally *function_total(const struct profile *profile, const struct function *function)
{
    struct profile_index *index = profile->index;
    if (!index->function_totals) {
        index->function_totals = xcalloc(profile->functions.count, sizeof *index->function_totals);
        sum_through_functions(profile, index->function_totals);
        sum_waits(profile, index->function_totals);
    }
    return &index->function_totals[function - profile->functions.items];
}

struct tally function_total_sums(const struct profile *profile, const struct function *function)
{
    struct tally total = {0};
    if (!function)
        return total;
    size_t id = (size_t)(function - profile->functions.items), count = profile->nodes.count;
    bool *is_own = xcalloc(profile->locations.count, sizeof *is_own);
    for (size_t i = 0; i < profile->locations.count; i++)
        is_own[i] = profile->locations.items[i].function == id;
    const struct node *nodes = profile->nodes.items;
    size_t node = 1;
    while (node < count && !is_own[nodes[node].location])
        node++;
    if (node < count) {
        bool *passes = xcalloc(count, sizeof *passes);
        for (; node < count; node++)
            passes[node] = passes[nodes[node].parent] | is_own[nodes[node].location];
        vec_each (stack, &profile->stacks) {
            if (passes[stack->node] && stack->tally.wide)
                add_signed(&total, stack->tally.wide, false);
            else if (passes[stack->node])
                tally_add_compact_sums(&total, stack->tally.sums);
        }
        free(passes);
    }
    free(is_own);
    return total;
}
