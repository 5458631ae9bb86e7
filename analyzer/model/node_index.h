/* Finds a profile's nodes by parent and location, in a few bytes for each branch of the tree.
 * A zeroed index is empty. It must be the only thing that adds nodes to its profile. */
#ifndef MODEL_NODE_INDEX_H
#define MODEL_NODE_INDEX_H

#include "model/profile.h"

struct node_index {
    uint32_t *slots; /* a hash table of nodes, which are their own keys; 0 is free */
    size_t count, capacity;
};

/* As node_index_child, for one that is not the node right after its parent. */
uint32_t node_index_branch(struct node_index *index, struct profile *profile, struct node child);
void node_index_free(struct node_index *index);

static inline bool node_equals(struct node a, struct node b)
{
    return a.parent == b.parent && a.location == b.location;
}

/* Adds the node if there is none. Most nodes come right after their parent, and need no slot. */
static inline uint32_t node_index_child(struct node_index *index, struct profile *profile,
                                        uint32_t parent, uint32_t location)
{
    struct node child = {parent, location};
    if (parent + 1 == profile->nodes.count)
        vec_push(&profile->nodes, child);
    else if (!node_equals(profile->nodes.items[parent + 1], child))
        return node_index_branch(index, profile, child);
    return parent + 1;
}

#endif
