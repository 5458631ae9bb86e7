/* One image's modules, frames and stack nodes by their ids, as a reading defines them. */
#ifndef MODEL_IMAGE_STACKS_H
#define MODEL_IMAGE_STACKS_H

#include "symbols/symbols.h"
#include "trace/reader.h"

/* What a reading without symbols has no use for. */
#define STACK_RECORDS                                                                              \
    (RECORD_BIT(HL_RECORD_MODULE) | RECORD_BIT(HL_RECORD_FRAME) | RECORD_BIT(HL_RECORD_NODES) |    \
     RECORD_BIT(HL_RECORD_LOCK))

struct image_frame {
    struct symbol_module *module; /* null for a pseudo frame */
    uint64_t address;
};

struct image_node {
    uint32_t parent, frame;
};

/* Item 0 of each is no module, the unknown frame, and the root. */
struct image_stacks {
    struct symbols *symbols;
    VEC(struct symbol_module *) modules;
    VEC(struct image_frame) frames;
    VEC(struct image_node) nodes;
};

struct image_stacks image_stacks_begin(struct symbols *symbols);
/* Takes any record. */
void image_stacks_take(struct image_stacks *stacks, const struct record *record);
void image_stacks_free(struct image_stacks *stacks);

#endif
