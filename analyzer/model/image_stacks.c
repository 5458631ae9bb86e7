#include "model/image_stacks.h"

struct image_stacks image_stacks_begin(struct symbols *symbols)
{
    struct image_stacks stacks = {.symbols = symbols};
    vec_push(&stacks.modules, NULL);
    vec_push(&stacks.frames, (struct code_place){.address = HL_FRAME_UNKNOWN});
    vec_push(&stacks.nodes, (struct image_node){0});
    return stacks;
}

static void add_nodes(struct image_stacks *stacks, uint32_t first, struct nodes_record chain)
{
    vec_reserve(&stacks->nodes, stacks->nodes.count + chain.count);
    struct image_node *added = stacks->nodes.items + stacks->nodes.count;
    stacks->nodes.count += chain.count;
    for (uint32_t i = 0, parent = chain.parent; i < chain.count; parent = first + i++)
        added[i] = (struct image_node){parent, chain.frames[i]};
}

void image_stacks_take(struct image_stacks *stacks, const struct record *record)
{
    if (record->tag == HL_RECORD_MODULE) {
        vec_push(&stacks->modules, (stacks->is_of_events ? symbols_sampled_module : symbols_module)(
                                       stacks->symbols, &record->module));
    } else if (record->tag == HL_RECORD_FRAME) {
        struct symbol_module *module = stacks->modules.items[record->frame.module];
        vec_push(&stacks->frames, symbols_frame(stacks->symbols, module, &record->frame));
    } else if (record->tag == HL_RECORD_NODES) {
        add_nodes(stacks, record->id, record->nodes);
    }
}

void image_stacks_free(struct image_stacks *stacks)
{
    vec_free(&stacks->modules);
    vec_free(&stacks->frames);
    vec_free(&stacks->nodes);
}

static struct stack_cursor cursor_within(const struct image_stacks *stacks, uint32_t node,
                                         uint32_t depth)
{
    if (!node)
        return (struct stack_cursor){0};
    const struct code_symbol *code =
        symbols_code(stacks->symbols, stacks->frames.items[stacks->nodes.items[node].frame]);
    if (depth == code->count)
        return stack_cursor_at(stacks, stacks->nodes.items[node].parent);
    uint32_t index = code->count - 1 - depth;
    return (struct stack_cursor){
        &code->frames[index], code, code->named || index, stacks, node, depth};
}

struct stack_cursor stack_cursor_at(const struct image_stacks *stacks, uint32_t node)
{
    return cursor_within(stacks, node, 0);
}

void stack_cursor_step(struct stack_cursor *cursor)
{
    *cursor = cursor_within(cursor->stacks, cursor->node, cursor->depth + 1);
}

enum role stack_cursor_role(const struct stack_cursor *cursor)
{
    return frame_role(cursor->code, cursor->source);
}
