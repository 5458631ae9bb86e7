/* One image's modules, frames and stack nodes by their ids, as a reading defines them. */
#ifndef MODEL_IMAGE_STACKS_H
#define MODEL_IMAGE_STACKS_H

#include "model/wrappers.h"
#include "symbols/symbols.h"
#include "trace/reader.h"

struct image_node {
    uint32_t parent, frame;
};

/* Item 0 of each is no module, the unknown frame, and the root. */
struct image_stacks {
    struct symbols *symbols;
    bool is_of_events; /* the stacks of samples, which all images share */
    VEC(struct symbol_module *) modules;
    VEC(struct code_place) frames;
    VEC(struct image_node) nodes;
};

struct image_stacks image_stacks_begin(struct symbols *symbols);
/* Takes any record. */
void image_stacks_take(struct image_stacks *stacks, const struct record *record);
void image_stacks_free(struct image_stacks *stacks);

/* Goes through a stack's functions from the innermost outwards, inlined ones too. */
struct stack_cursor {
    const struct source_frame *source; /* null past the last */
    const struct code_symbol *code;
    bool named;

    const struct image_stacks *stacks;
    uint32_t node, depth;
};

struct stack_cursor stack_cursor_at(const struct image_stacks *stacks, uint32_t node);
void stack_cursor_step(struct stack_cursor *cursor);
enum role stack_cursor_role(const struct stack_cursor *cursor);

#endif
