#include "model/image_stacks.h"

struct image_stacks image_stacks_begin(struct symbols *symbols)
{
    struct image_stacks stacks = {.symbols = symbols};
    vec_push(&stacks.modules, NULL);
    vec_push(&stacks.frames, (struct image_frame){.address = HL_FRAME_UNKNOWN});
    vec_push(&stacks.nodes, (struct image_node){0});
    return stacks;
}

void image_stacks_take(struct image_stacks *stacks, const struct record *record)
{
    if (record->tag == HL_RECORD_MODULE) {
        vec_push(&stacks->modules, symbols_module(stacks->symbols, &record->module));
    } else if (record->tag == HL_RECORD_FRAME) {
        vec_push(&stacks->frames, (struct image_frame){stacks->modules.items[record->frame.module],
                                                       record->frame.address});
    } else if (record->tag == HL_RECORD_NODES) {
        uint32_t parent = record->nodes.parent;
        for (uint32_t i = 0; i < record->nodes.count; parent = record->id + i++)
            vec_push(&stacks->nodes, (struct image_node){parent, record->nodes.frames[i]});
    }
}

void image_stacks_free(struct image_stacks *stacks)
{
    vec_free(&stacks->modules);
    vec_free(&stacks->frames);
    vec_free(&stacks->nodes);
}
