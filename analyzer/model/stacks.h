/* Turns images' frames and nodes into a profile's functions, locations and call tree. */
#ifndef MODEL_STACKS_H
#define MODEL_STACKS_H

#include "model/image_stacks.h"
#include "model/selection.h"

struct stack_table *stack_table_create(struct profile *profile, struct selection *selection);
void stack_table_free(struct stack_table *table);

/* Before each capture, since each has symbols of its own. */
void stack_table_begin_capture(struct stack_table *table, struct function_names *names);
/* With a null `image`, every stack is the root. */
void stack_table_begin_image(struct stack_table *table, const struct image_stacks *image);
/* After the image has defined frames. */
void stack_table_catch_up(struct stack_table *table);

/* For a node of the image: the profile's node, and the index in its `stacks`. Both are added if
 * they are new. */
uint32_t stack_table_node(struct stack_table *table, uint32_t image_node);
uint32_t stack_table_stack(struct stack_table *table, uint32_t image_node);
/* By --focus and --exclude. */
bool stack_table_selects(struct stack_table *table, uint32_t image_node);
bool stack_table_suppresses(struct stack_table *table, uint32_t image_node);
/* Whether it passes through an allocator's function, by its name or by --alloc-fn. */
bool stack_table_is_in_allocator(struct stack_table *table, uint32_t image_node);

#endif
