/* A profile's call tree, cut down to a size that a page can hold.
 * A stack that is too small keeps its large outer frames and its site, with one frame, "pruned",
 * in place of all those between. So totals and each site's own figures stay exact. */
#ifndef ANALYSIS_PRUNED_TREE_H
#define ANALYSIS_PRUNED_TREE_H

#include "model/profile.h"

#define PRUNED_LOCATION UINT32_MAX

struct pruned_node {
    uint32_t parent;       /* below its own id; node 0 is the root */
    uint32_t location;     /* the profile's, or PRUNED_LOCATION */
    uint32_t site, caller; /* as node_site and node_caller give them */
};

struct pruned_tree {
    VEC(struct pruned_node) nodes;
    uint32_t *node_map;  /* from the profile's nodes, for those with events or that are needed */
    size_t pruned_count; /* of the profile's nodes */
    double cutoff_pct;   /* each pruned node had less than this of every metric */
};

/* Prunes as little as leaves `max_nodes`, or else all that it can. `needed` is by node. */
struct pruned_tree pruned_tree_build(const struct profile *profile, const bool *needed,
                                     size_t max_nodes);
void pruned_tree_free(struct pruned_tree *tree);

/* By node, the greatest fraction that its stacks have of any of the profile's sums. Allocated. */
double *node_weights(const struct profile *profile);
/* The greatest fraction that a tally has of any of the profile's totals. */
double tally_weight(const struct profile *profile, const struct tally *tally);

#endif
