/* A profile's call tree by function rather than by line. */
#ifndef ANALYSIS_FUNCTION_TREE_H
#define ANALYSIS_FUNCTION_TREE_H

#include "base/id_map.h"
#include "model/profile.h"

struct function_node {
    uint32_t parent; /* below its own id; node 0 is the root */
    uint32_t function;
    uint32_t site; /* as node_site gives it */
};

typedef VEC(struct function_node) function_nodes;

struct function_tree {
    function_nodes nodes;
    uint32_t *node_map; /* from the profile's nodes */
};

struct function_tree function_tree_of(const struct profile *profile);
void function_tree_free(struct function_tree *tree);

/* Finds or appends a child. A new one is its own site, or else has its parent's. */
uint32_t function_nodes_child(function_nodes *nodes, struct id_map *children, uint32_t parent,
                              uint32_t function, bool is_site);

#endif
