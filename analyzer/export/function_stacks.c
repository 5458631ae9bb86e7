#include "export/function_stacks.h"

#include "analysis/function_tree.h"

function_stacks function_stacks_of(const struct profile *profile)
{
    struct function_tree tree = function_tree_of(profile);
    function_stacks stacks = {0};
    struct id_map places = {0};
    vec_each (stack, &profile->stacks) {
        uint32_t place =
            id_map_intern(&places, tree.node_map[stack->node], (uint32_t)stacks.count + 1);
        if (place > stacks.count)
            vec_push(&stacks, (struct function_stack){.node = stack->node});
        tally_add(&stacks.items[place - 1].tally, &stack->tally);
    }
    id_map_free(&places);
    function_tree_free(&tree);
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
