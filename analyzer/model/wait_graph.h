/* Which thread waits for which, as an image ended or was read. */
#ifndef MODEL_WAIT_GRAPH_H
#define MODEL_WAIT_GRAPH_H

#include "base/id_map.h"
#include "base/vec.h"
#include "trace/record.h"

struct graph_wait {
    struct open_wait_record record;
    uint32_t thread; /* the image's id; 0 if unknown */
};

/* Its address is then its mutex's. */
static inline bool wait_is_on_condition(const struct graph_wait *wait)
{
    return hl_key_nature(wait->record.traits) == HL_NATURE_CONDITION;
}

/* A zeroed one is empty. */
struct wait_graph {
    VEC(struct graph_wait) waits;
    VEC(struct held_record) holds; /* by address, once it is finished */
    struct id_map waits_by_thread;
};

void wait_graph_add_wait(struct wait_graph *graph, struct open_wait_record wait, uint32_t thread);
/* After the last wait and hold. */
void wait_graph_finish(struct wait_graph *graph);
void wait_graph_free(struct wait_graph *graph);

/* The holds that keep a wait from ending, one after another. Start with null; it ends with null. */
const struct held_record *wait_graph_next_obstacle(const struct wait_graph *graph,
                                                   const struct graph_wait *wait,
                                                   const struct held_record *previous);
/* Null if the thread is not waiting. */
const struct graph_wait *wait_graph_wait_of(const struct wait_graph *graph, uint32_t thread);

/* Calls `found` for each cycle, with indexes into `waits` in the order in which they wait for each
 * other. No thread is in two. */
void wait_graph_find_cycles(const struct wait_graph *graph,
                            void (*found)(void *context, const uint32_t *waits, size_t count),
                            void *context);

#endif
