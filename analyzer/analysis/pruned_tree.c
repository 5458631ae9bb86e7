#include "analysis/pruned_tree.h"

#include "base/id_map.h"

#include <math.h>

struct pruner {
    const struct profile *profile;
    const double *weights; /* by node; never above its parent's */
    struct pruned_tree tree;
    struct id_map children;
    uint32_t *kept; /* for each node, its own or else its innermost kept caller's new id */
};

double tally_weight(const struct profile *profile, const struct tally *tally)
{
    double weight = 0;
    for (int sum = 0; sum < TALLY_SUMS; sum++)
        if (profile->totals.sums[sum])
            weight =
                fmax(weight, fabs((double)tally->sums[sum] / (double)profile->totals.sums[sum]));
    return weight;
}

/* One sum at a time, to hold one figure for each node and not a tally. */
static void weigh(double *weights, const struct profile *profile, enum tally_sum sum)
{
    double *amounts = xcalloc(profile->nodes.count, sizeof *amounts);
    vec_each (stack, &profile->stacks)
        amounts[stack->node] += fabs((double)stack_sum(stack, sum));
    for (uint32_t node = (uint32_t)profile->nodes.count - 1; node > 0; node--)
        amounts[node_parent(profile, node)] += amounts[node];
    for (size_t node = 0; amounts[0] > 0 && node < profile->nodes.count; node++)
        weights[node] = fmax(weights[node], amounts[node] / amounts[0]);
    free(amounts);
}

double *node_weights(const struct profile *profile)
{
    double *weights = xcalloc(profile->nodes.count, sizeof *weights);
    for (int sum = 0; sum < TALLY_SUMS; sum++)
        if (profile->totals.sums[sum] || profile->rises[sum])
            weigh(weights, profile, sum);
    return weights;
}

static bool is_kept(const struct pruner *pruner, uint32_t node)
{
    return node == 0 || 100 * pruner->weights[node] >= pruner->tree.cutoff_pct;
}

/* A pruned frame has its parent's site, and any other is a site. */
static uint32_t stand_in(struct pruner *pruner, uint32_t parent, uint32_t location)
{
    struct pruned_tree *tree = &pruner->tree;
    uint32_t id =
        id_map_intern(&pruner->children, id_pair(parent, location), (uint32_t)tree->nodes.count);
    uint32_t site = location == PRUNED_LOCATION ? tree->nodes.items[parent].site : id;
    if (id == tree->nodes.count)
        vec_push(&tree->nodes, (struct pruned_node){parent, location, site, parent});
    return id;
}

static void map_stack(struct pruner *pruner, uint32_t node)
{
    uint32_t *mapped = &pruner->tree.node_map[node], site = node_site(pruner->profile, node);
    *mapped = pruner->kept[node];
    if (!is_kept(pruner, node))
        *mapped = stand_in(pruner, *mapped, PRUNED_LOCATION);
    if (!is_kept(pruner, site))
        *mapped = stand_in(pruner, *mapped, pruner->profile->nodes.items[site].location);
}

static struct pruned_tree prune(const struct profile *profile, const bool *needed,
                                const double *weights, double cutoff_pct)
{
    struct pruner pruner = {
        profile,
        weights,
        {.node_map = xcalloc(profile->nodes.count, sizeof(uint32_t)), .cutoff_pct = cutoff_pct},
        .kept = xcalloc(profile->nodes.count, sizeof(uint32_t)),
    };
    struct pruned_tree *tree = &pruner.tree;
    uint32_t *kept = pruner.kept;
    vec_push(&tree->nodes, (struct pruned_node){0});
    for (uint32_t node = 1; node < profile->nodes.count; node++) {
        uint32_t parent = kept[node_parent(profile, node)];
        kept[node] = is_kept(&pruner, node) ? (uint32_t)tree->nodes.count : parent;
        if (is_kept(&pruner, node))
            vec_push(&tree->nodes, (struct pruned_node){parent, profile->nodes.items[node].location,
                                                        kept[node_site(profile, node)],
                                                        kept[node_caller(profile, node)]});
        else
            tree->pruned_count++;
    }
    vec_each (stack, &profile->stacks)
        map_stack(&pruner, stack->node);
    for (uint32_t node = 1; node < profile->nodes.count; node++)
        if (needed[node])
            map_stack(&pruner, node);
    id_map_free(&pruner.children);
    free(kept);
    return *tree;
}

struct pruned_tree pruned_tree_build(const struct profile *profile, const bool *needed,
                                     size_t max_nodes)
{
    static const double cutoffs_pct[] = {0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01,
                                         0.02,   0.05,   0.1,    0.2,   0.5,   1,     10};
    double *weights = node_weights(profile);
    struct pruned_tree tree = prune(profile, needed, weights, 0);
    for (size_t i = 0; i < COUNT_OF(cutoffs_pct) && tree.nodes.count > max_nodes; i++) {
        pruned_tree_free(&tree);
        tree = prune(profile, needed, weights, cutoffs_pct[i]);
    }
    free(weights);
    return tree;
}

void pruned_tree_free(struct pruned_tree *tree)
{
    vec_free(&tree->nodes);
    free(tree->node_map);
}
