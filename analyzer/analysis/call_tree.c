/* Two passes: the first weighs a light node for every path, and the second sums whole tallies for
 * only the branches that survive the cut-off. */
#include "analysis/call_tree.h"

#include "analysis/site.h"
#include "base/id_map.h"

#include <math.h>

struct sprout {
    uint32_t parent, function, location;
    uint32_t branch; /* its index plus one, if it is kept */
    double weight, location_weight;
    bool recursive;
};

struct grower {
    const struct profile *profile;
    const struct call_tree_options *options;
    const uint32_t *roots;
    VEC(struct sprout) sprouts;
    struct id_map children;
    VEC(uint32_t) path;
    VEC(uint32_t) ends; /* by stack: its last sprout */
};

static void list_path(struct grower *grower, const struct stack *stack)
{
    const struct profile *profile = grower->profile;
    uint32_t root = grower->roots ? grower->roots[stack->node] : 0;
    bool reverse = grower->options->reverse;
    grower->path.count = 0;
    for (uint32_t node = !reverse ? stack->node
                         : root   ? root
                                  : stack_owner(stack, grower->options->metric);
         node; node = !reverse && node == root ? 0 : node_parent(profile, node))
        vec_push(&grower->path, node);
}

/* A function that calls itself, or a call that this path has already made, leads back there. */
static uint32_t find_repeat(const struct grower *grower, uint32_t at, uint32_t function)
{
    const struct sprout *sprouts = grower->sprouts.items;
    if (at && sprouts[at].function == function)
        return at;
    for (uint32_t earlier = at; earlier && sprouts[earlier].parent;
         earlier = sprouts[earlier].parent)
        if (sprouts[earlier].function == function &&
            sprouts[sprouts[earlier].parent].function == sprouts[at].function)
            return earlier;
    return 0;
}

static uint32_t step_to(struct grower *grower, uint32_t at, uint32_t function)
{
    uint32_t next = id_map_find(&grower->children, id_pair(at, function));
    if (next)
        return next;
    next = find_repeat(grower, at, function);
    if (next) {
        grower->sprouts.items[next].recursive = true;
    } else {
        next = (uint32_t)grower->sprouts.count;
        vec_push(&grower->sprouts, (struct sprout){.parent = at, .function = function});
    }
    return id_map_intern(&grower->children, id_pair(at, function), next);
}

static uint32_t grow_stack(struct grower *grower, const struct stack *stack, double weight)
{
    const struct profile *profile = grower->profile;
    list_path(grower, stack);
    uint32_t at = 0;
    for (size_t i = 0, count = grower->path.count; i < count; i++) {
        uint32_t node = grower->path.items[grower->options->reverse ? i : count - 1 - i];
        at = step_to(grower, at, node_function_id(profile, node));
        struct sprout *sprout = &grower->sprouts.items[at];
        if (weight > sprout->location_weight) {
            sprout->location_weight = weight;
            sprout->location = profile->nodes.items[node].location;
        }
    }
    grower->sprouts.items[at].weight += weight;
    return at;
}

static void keep_heavy_sprouts(struct grower *grower, call_tree *tree)
{
    struct sprout *sprouts = grower->sprouts.items;
    for (size_t i = grower->sprouts.count; --i;)
        sprouts[sprouts[i].parent].weight += sprouts[i].weight;
    vec_extend_to(tree, 1);
    sprouts[0].branch = 1;
    for (size_t i = 1; i < grower->sprouts.count; i++) {
        struct sprout *sprout = &sprouts[i];
        uint32_t parent = sprouts[sprout->parent].branch;
        if (!parent || sprout->weight <= 0)
            continue;
        if (sprout->weight * 100 < sprouts[0].weight * grower->options->cutoff_pct) {
            tree->items[parent - 1].cut_children++;
            continue;
        }
        vec_push(tree, (struct branch){.function = sprout->function,
                                       .location = sprout->location,
                                       .recursive = sprout->recursive});
        sprout->branch = (uint32_t)tree->count;
    }
}

static void sum_branches(const struct grower *grower, call_tree *tree)
{
    const struct profile *profile = grower->profile;
    const struct sprout *sprouts = grower->sprouts.items;
    for (size_t i = 0; i < grower->ends.count; i++) {
        uint32_t end = grower->ends.items[i];
        if (end == UINT32_MAX)
            continue;
        if (sprouts[end].branch)
            tally_add_compact(&tree->items[sprouts[end].branch - 1].self,
                              &profile->stacks.items[i].tally);
        while (!sprouts[end].branch)
            end = sprouts[end].parent;
        tally_add_compact(&tree->items[sprouts[end].branch - 1].total,
                          &profile->stacks.items[i].tally);
    }
    for (size_t i = grower->sprouts.count; --i;) {
        if (!sprouts[i].branch)
            continue;
        struct branch *branch = &tree->items[sprouts[i].branch - 1];
        struct branch *parent = &tree->items[sprouts[sprouts[i].parent].branch - 1];
        tally_add(&parent->total, &branch->total);
        ranking_add(&parent->children, profile, grower->options->metric,
                    (struct ranked){sprouts[i].branch - 1,
                                    profile->functions.items[branch->function].name, &branch->total,
                                    0},
                    false);
    }
    vec_each (branch, tree) {
        size_t all = ranking_finish(&branch->children, grower->options->top);
        branch->cut_children += all - branch->children.count;
    }
}

call_tree call_tree_build(const struct profile *profile, const struct call_tree_options *options)
{
    uint32_t *roots =
        options->root ? matching_nodes(profile, options->root, options->reverse) : NULL;
    struct grower grower = {.profile = profile, .options = options, .roots = roots};
    vec_extend_to(&grower.sprouts, 1);
    vec_each (stack, &profile->stacks) {
        double weight =
            fabs(stack_metric_value(profile, stack, metric_table[options->metric].base));
        bool included = !roots || roots[stack->node];
        vec_push(&grower.ends,
                 included ? grow_stack(&grower, stack, isnan(weight) ? 0 : weight) : UINT32_MAX);
    }
    call_tree tree = {0};
    keep_heavy_sprouts(&grower, &tree);
    sum_branches(&grower, &tree);
    vec_free(&grower.sprouts);
    vec_free(&grower.path);
    vec_free(&grower.ends);
    id_map_free(&grower.children);
    free(roots);
    return tree;
}

void call_tree_free(call_tree *tree)
{
    vec_each (branch, tree) {
        tally_clear(&branch->total);
        tally_clear(&branch->self);
        vec_free(&branch->children);
    }
    vec_free(tree);
}
