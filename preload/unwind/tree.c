/* New nodes come in chains with consecutive ids, so most nodes' first child is the next id and
 * costs four bytes. Only the heads of chains go in a hash table. */
#include "unwind/tree.h"

#include "stream/stream.h"
#include "sys/map.h"
#include "sys/memory.h"
#include "sys/recorder_lock.h"
#include "unwind/rule.h"

#include <errno.h>

enum { BLOCK_BITS = 18, BLOCK_NODES = 1 << BLOCK_BITS, FRAME_MAX_BYTES = 4 };

/* For each node, the frame of the next id if that is its child. */
static PER_IMAGE uint32_t *next_frames[1 << (HL_NODE_BITS - BLOCK_BITS)];
static PER_IMAGE struct map chain_heads;

static uint32_t *next_frame_of(uint32_t node)
{
    return &next_frames[node >> BLOCK_BITS][node % BLOCK_NODES];
}

static uint64_t head_key(uint32_t parent, uint32_t frame)
{
    return (uint64_t)parent << RULE_FRAME_BITS | frame;
}

/* Returns the first step that has no node yet. */
static struct step *follow(uint32_t *node, struct step *step, const struct step *end)
{
    uint32_t parent = *node;
    for (; step < end; step++) {
        if (step->frame) {
            uint32_t child = parent && LOAD(*next_frame_of(parent)) == step->frame
                                 ? parent + 1
                                 : (uint32_t)map_find(&chain_heads, head_key(parent, step->frame));
            if (!child)
                break;
            parent = child;
        }
        step->node = parent;
    }
    *node = parent;
    return step;
}

static bool has_room_up_to(uint64_t last_node)
{
    if (last_node >> HL_NODE_BITS) {
        recording_fail(HL_FAILURE_ID_LIMIT, 0);
        return false;
    }
    uint32_t **block = &next_frames[last_node >> BLOCK_BITS];
    if (!*block && !(*block = memory_map(BLOCK_NODES * sizeof **block)))
        recording_fail_with(ENOMEM);
    return *block;
}

static bool add_chain(uint32_t parent, struct step *first, const struct step *end)
{
    size_t most = (size_t)(end - first);
    uint32_t head = stream_next_id(HL_ID_NODE), node = head - 1;
    uint8_t *out = has_room_up_to(head + most)
                       ? stream_begin(HL_RECORD_NODES,
                                      (min_u64(most, HL_MAX_STACK_DEPTH) + 1) * FRAME_MAX_BYTES)
                       : NULL;
    if (!out)
        return false;
    out = hl_varint_put(out, head - parent);
    for (struct step *step = first; step < end; step++) {
        if (step->frame) {
            out = hl_varint_put(out, step->frame);
            if (step != first)
                *next_frame_of(node) = step->frame;
            node++;
        }
        step->node = node;
    }
    stream_end(out);
    stream_take_ids(HL_ID_NODE, node - head + 1);
    if (node >> 10 != (head - 1) >> 10)
        memory_note_resident(LEAST_PAGE_BYTES);
    /* Last, so that no thread uses a node before its definition is in the stream. */
    if (map_set(&chain_heads, head_key(parent, first->frame), head))
        return true;
    recording_fail_with(ENOMEM);
    return false;
}

enum tree_result tree_extend(uint32_t parent, struct step *steps, size_t count)
{
    const struct step *end = steps + count;
    steps = follow(&parent, steps, end);
    if (steps == end)
        return TREE_KNOWN;
    if (!recorder_lock())
        return TREE_FAILED;
    steps = follow(&parent, steps, end);
    bool added = steps == end || add_chain(parent, steps, end);
    recorder_unlock();
    return added ? TREE_GREW : TREE_FAILED;
}
