#include "export/function_stacks.h"

#include "base/id_map.h"

/* By node, a number that is the same for stacks of the same functions. Allocated. */
static uint32_t *number_paths(const struct profile *profile)
{
    uint32_t *paths = xcalloc(profile->nodes.count, sizeof *paths);
    struct id_map children = {0};
    for (uint32_t node = 1; node < profile->nodes.count; node++)
        paths[node] = id_map_intern(
            &children, id_pair(paths[node_parent(profile, node)], node_function_id(profile, node)),
            node);
    id_map_free(&children);
    return paths;
}

function_stacks function_stacks_of(const struct profile *profile)
{
    uint32_t *paths = number_paths(profile);
    function_stacks stacks = {0};
    struct id_map places = {0};
    vec_each (stack, &profile->stacks) {
        uint32_t place = id_map_intern(&places, paths[stack->node], (uint32_t)stacks.count + 1);
        bool is_new = place > stacks.count;
        vec_extend_to(&stacks, place);
        if (is_new)
            stacks.items[place - 1].node = stack->node;
        tally_add_compact(&stacks.items[place - 1].tally, &stack->tally);
    }
    id_map_free(&places);
    free(paths);
    return stacks;
}

void function_stacks_free(function_stacks *stacks)
{
    vec_each (stack, stacks)
        tally_clear(&stack->tally);
    vec_free(stacks);
}

void function_path_of(const struct profile *profile, uint32_t node, function_path *path)
{
    size_t depth = 0;
    for (uint32_t outer = node; outer; outer = node_parent(profile, outer))
        depth++;
    path->count = 0;
    vec_extend_to(path, depth ?: 1);
    for (; node; node = node_parent(profile, node))
        path->items[--depth] = node_function_id(profile, node);
}
