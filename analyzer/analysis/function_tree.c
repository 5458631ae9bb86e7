#include "analysis/function_tree.h"

uint32_t function_nodes_child(function_nodes *nodes, struct id_map *children, uint32_t parent,
                              uint32_t function, bool is_site)
{
    uint32_t id = id_map_intern(children, id_pair(parent, function), (uint32_t)nodes->count);
    if (id == nodes->count)
        vec_push(nodes, (struct function_node){parent, function,
                                               is_site ? id : nodes->items[parent].site});
    return id;
}

struct function_tree function_tree_of(const struct profile *profile)
{
    struct function_tree tree = {.node_map = xcalloc(profile->nodes.count, sizeof(uint32_t))};
    struct id_map children = {0};
    vec_push(&tree.nodes, (struct function_node){0});
    for (uint32_t node = 1; node < profile->nodes.count; node++)
        tree.node_map[node] =
            function_nodes_child(&tree.nodes, &children, tree.node_map[node_parent(profile, node)],
                                 node_function_id(profile, node), node_site(profile, node) == node);
    id_map_free(&children);
    return tree;
}

void function_tree_free(struct function_tree *tree)
{
    vec_free(&tree->nodes);
    free(tree->node_map);
}
