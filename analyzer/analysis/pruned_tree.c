#include "analysis/pruned_tree.h"

#include <math.h>

struct pruner {
    const struct profile *profile;
    const struct function_tree *full;
    const double *weights; /* by full node; never above its parent's */
    struct pruned_tree tree;
    struct id_map children;
    uint32_t *kept; /* for each full node, its own or else its innermost kept caller's new id */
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
static void weigh(double *weights, const struct function_tree *full, const struct profile *profile,
                  enum tally_sum sum)
{
    double *amounts = xcalloc(full->nodes.count, sizeof *amounts);
    vec_each (stack, &profile->stacks)
        amounts[full->node_map[stack->node]] += fabs((double)stack->tally.sums[sum]);
    for (size_t node = full->nodes.count - 1; node > 0; node--)
        amounts[full->nodes.items[node].parent] += amounts[node];
    for (size_t node = 0; amounts[0] > 0 && node < full->nodes.count; node++)
        weights[node] = fmax(weights[node], amounts[node] / amounts[0]);
    free(amounts);
}

static bool is_kept(const struct pruner *pruner, uint32_t full_node)
{
    return full_node == 0 || 100 * pruner->weights[full_node] >= pruner->tree.cutoff_pct;
}

/* Returns whether the stack lost frames. */
static bool map_stack(struct pruner *pruner, uint32_t node)
{
    const uint32_t *to_full = pruner->full->node_map;
    uint32_t *mapped = &pruner->tree.node_map[node];
    *mapped = pruner->kept[to_full[node]];
    if (is_kept(pruner, to_full[node]))
        return false;
    *mapped = function_nodes_child(&pruner->tree.nodes, &pruner->children, *mapped, PRUNED_FUNCTION,
                                   false);
    uint32_t site = node_site(pruner->profile, node);
    if (!is_kept(pruner, to_full[site]))
        *mapped = function_nodes_child(&pruner->tree.nodes, &pruner->children, *mapped,
                                       node_function_id(pruner->profile, site), true);
    return true;
}

static struct pruned_tree prune(const struct profile *profile, const struct function_tree *full,
                                const double *weights, double cutoff_pct)
{
    struct pruner pruner = {
        profile,
        full,
        weights,
        {.node_map = xcalloc(profile->nodes.count, sizeof(uint32_t)),
         .full_count = full->nodes.count - 1,
         .cutoff_pct = cutoff_pct},
        .kept = xcalloc(full->nodes.count, sizeof(uint32_t)),
    };
    struct pruned_tree *tree = &pruner.tree;
    vec_push(&tree->nodes, (struct function_node){0});
    for (uint32_t id = 1; id < full->nodes.count; id++) {
        struct function_node node = full->nodes.items[id];
        node.parent = pruner.kept[node.parent];
        pruner.kept[id] = is_kept(&pruner, id) ? (uint32_t)tree->nodes.count : node.parent;
        node.site = pruner.kept[node.site];
        if (is_kept(&pruner, id))
            vec_push(&tree->nodes, node);
        else
            tree->pruned_count++;
    }
    vec_each (stack, &profile->stacks)
        if (map_stack(&pruner, stack->node))
            tally_add(&tree->touched, &stack->tally);
    vec_each (pair, &profile->lock_pairs) {
        map_stack(&pruner, pair->waiter_node);
        map_stack(&pruner, pair->holder_node);
    }
    id_map_free(&pruner.children);
    free(pruner.kept);
    return *tree;
}

struct pruned_tree pruned_tree_build(const struct profile *profile, size_t max_nodes)
{
    static const double cutoffs_pct[] = {0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01,
                                         0.02,   0.05,   0.1,    0.2,   0.5,   1,     10};
    struct function_tree full = function_tree_of(profile);
    double *weights = xcalloc(full.nodes.count, sizeof *weights);
    for (int sum = 0; sum < TALLY_SUMS; sum++)
        weigh(weights, &full, profile, sum);
    struct pruned_tree tree = prune(profile, &full, weights, 0);
    for (size_t i = 0; i < COUNT_OF(cutoffs_pct) && tree.nodes.count > max_nodes; i++) {
        pruned_tree_free(&tree);
        tree = prune(profile, &full, weights, cutoffs_pct[i]);
    }
    function_tree_free(&full);
    free(weights);
    return tree;
}

void pruned_tree_free(struct pruned_tree *tree)
{
    vec_free(&tree->nodes);
    free(tree->node_map);
    tally_clear(&tree->touched);
}
