#include "model/node_index.h"

#include "base/id_map.h"

#include <sys/param.h>

enum { LEAST_CAPACITY = 64, NODES_PER_SLOT = 4 };

static size_t first_slot(struct node node)
{
    return id_hash(id_pair(node.parent, node.location));
}

/* Reads the nodes in order rather than by the old slots, which saves a cache miss on each. */
static void grow(struct node_index *index, const struct profile *profile)
{
    /* The room reserved for nodes foretells the branches, and saves most of the steps. */
    size_t capacity = MAX(2 * index->capacity, LEAST_CAPACITY);
    while (capacity < profile->nodes.capacity / NODES_PER_SLOT)
        capacity *= 2;
    free(index->slots);
    index->slots = xcalloc(capacity, sizeof *index->slots);
    index->capacity = capacity;
    for (uint32_t node = 1; node < profile->nodes.count; node++) {
        if (node_parent(profile, node) == node - 1)
            continue;
        size_t slot = first_slot(profile->nodes.items[node]);
        while (index->slots[slot & (capacity - 1)])
            slot++;
        index->slots[slot & (capacity - 1)] = node;
    }
}

uint32_t node_index_branch(struct node_index *index, struct profile *profile, struct node child)
{
    if (index->count * 8 >= index->capacity * 5)
        grow(index, profile);
    for (size_t slot = first_slot(child);; slot++) {
        uint32_t *node = &index->slots[slot & (index->capacity - 1)];
        if (!*node) {
            *node = (uint32_t)profile->nodes.count;
            vec_push(&profile->nodes, child);
            index->count++;
        }
        if (node_equals(profile->nodes.items[*node], child))
            return *node;
    }
}

void node_index_free(struct node_index *index)
{
    free(index->slots);
    *index = (struct node_index){0};
}
