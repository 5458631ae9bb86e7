/* The call tree by function, top-down or reversed, with recursion folded and small branches cut. */
#ifndef ANALYSIS_CALL_TREE_H
#define ANALYSIS_CALL_TREE_H

#include "analysis/rank.h"

struct call_tree_options {
    enum metric metric;
    bool reverse;
    const char *root; /* a pattern to start from; null for the outermost frames, or the sites */
    double cutoff_pct;
    size_t top; /* children of each branch */
};

struct branch {
    uint32_t function;
    uint32_t location; /* that of its heaviest stack */
    bool recursive;    /* repeated calls are folded into it */
    struct tally total, self;
    ranking children; /* ids index the tree's branches */
    size_t cut_children;
};

/* Branch 0 is the root, and has the totals. */
typedef VEC(struct branch) call_tree;

call_tree call_tree_build(const struct profile *profile, const struct call_tree_options *options);
void call_tree_free(call_tree *tree);

#endif
