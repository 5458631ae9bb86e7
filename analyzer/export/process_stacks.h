/* Stacks kept apart by process, which a profile merges. */
#ifndef EXPORT_PROCESS_STACKS_H
#define EXPORT_PROCESS_STACKS_H

#include "base/id_map.h"
#include "model/load.h"

struct process_stack {
    uint32_t process, node;
    struct tally tally;
};

/* A zeroed one is empty. */
struct process_stacks {
    VEC(struct process_stack) list;
    struct id_map places;
};

struct sink process_stacks_sink(struct process_stacks *stacks);
void process_stacks_free(struct process_stacks *stacks);

#endif
