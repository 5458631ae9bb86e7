/* A function tree, cut down to a size that a page can hold.
 * A stack that is too small keeps its large outer frames and its site, with one frame, "pruned",
 * in place of all those between. So totals and each site's own figures stay exact. */
#ifndef ANALYSIS_PRUNED_TREE_H
#define ANALYSIS_PRUNED_TREE_H

#include "analysis/function_tree.h"

#define PRUNED_FUNCTION UINT32_MAX

struct pruned_tree {
    function_nodes nodes; /* their functions are the profile's, or PRUNED_FUNCTION */
    uint32_t *node_map;   /* from the profile's nodes, for those with events or in a lock pair */
    size_t full_count;    /* nodes before pruning, without the root */
    size_t pruned_count;  /* of those */
    double cutoff_pct;    /* each pruned node had less than this of every metric */
    struct tally touched; /* the events whose stacks lost frames */
};

/* Prunes as little as leaves `max_nodes`, or else all that it can. */
struct pruned_tree pruned_tree_build(const struct profile *profile, size_t max_nodes);
void pruned_tree_free(struct pruned_tree *tree);

/* The greatest fraction that a tally has of any of the profile's totals. */
double tally_weight(const struct profile *profile, const struct tally *tally);

#endif
