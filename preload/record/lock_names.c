#include "record/lock_names.h"

#include "stream/stream.h"
#include "sys/lookup.h"
#include "sys/map.h"
#include "sys/recorder_lock.h"
#include "sys/side_stack.h"
#include "unwind/modules.h"

struct origin {
    enum hl_lock_kind type;
    enum hl_lock_origin kind;
    uint32_t place;
    uint64_t offset;
    uint32_t initialiser;
};

struct module_question {
    const struct link_map *link_map;
    const struct module *module;
};

PER_IMAGE struct sparse_array lock_entries;
static PER_IMAGE struct map groups, offsets_by_node;

bool lock_names_start(void)
{
    return sparse_start(&lock_entries);
}

static uint64_t origin_key(struct origin origin)
{
    return origin.offset << 31 | (uint64_t)origin.place << 5 | origin.kind << 2 | origin.type << 1 |
           1;
}

static uint32_t define_group(struct origin origin)
{
    if (stream_next_id(HL_ID_LOCK) >> HL_LOCK_BITS)
        return 0;
    uint32_t group = stream_define(
        HL_ID_LOCK, HL_RECORD_LOCK,
        FIELDS(origin.type, origin.kind, origin.place, origin.offset, origin.initialiser), NULL);
    map_set(&groups, origin_key(origin), group);
    if (origin.kind == HL_LOCK_ALLOCATED)
        map_set(&offsets_by_node, origin.place + 1,
                map_find(&offsets_by_node, origin.place + 1) + 1);
    return group;
}

static uint32_t find_group(struct origin origin)
{
    uint32_t group = (uint32_t)map_find(&groups, origin_key(origin));
    if (!group && origin.kind == HL_LOCK_ALLOCATED &&
        map_find(&offsets_by_node, origin.place + 1) >= HL_LOCK_MAX_OFFSETS)
        return find_group((struct origin){origin.type, HL_LOCK_ARRAY, origin.place, 0, 0});
    if (!group && recorder_lock()) {
        group = (uint32_t)map_find(&groups, origin_key(origin));
        group = group ? group : define_group(origin);
        recorder_unlock();
    }
    return group;
}

static void define_module(void *argument)
{
    struct module_question *question = argument;
    question->module = module_define(question->link_map);
}

static const struct module *module_around(const void *lock)
{
    struct module_question question = {module_containing(lock), NULL};
    if (question.link_map)
        question.module = module_find(question.link_map);
    if (question.link_map && !question.module && recorder_lock()) {
        side_stack_run(define_module, &question);
        recorder_unlock();
    }
    return question.module;
}

uint32_t lock_names_assign(const void *lock, enum hl_lock_kind type, uint32_t node,
                           bool initialising)
{
    uintptr_t address = (uintptr_t)lock;
    const struct module *module = module_around(lock);
    uintptr_t block = module ? 0 : shadow_find_around(address);
    uint32_t allocating_node = block ? hl_key_node(shadow_peek(block)) : 0;

    struct origin origin = {type, HL_LOCK_FIRST_USED, node, 0, 0};
    if (module)
        origin = (struct origin){type, HL_LOCK_GLOBAL, module->id, address - module->bias,
                                 initialising ? node : 0};
    else if (initialising)
        origin.kind = HL_LOCK_INITIALISED;
    else if (block)
        origin = (struct origin){type, HL_LOCK_ALLOCATED, allocating_node, address - block, 0};
    uint32_t group = find_group(origin);
    uint64_t *word = sparse_place(&lock_entries, address, SHADOW_GRANULE_BITS);
    if (!group || !word) {
        recording_count_loss(HL_LOSS_CONTEXTS);
        return 0;
    }
    uint64_t entry = group | (uint64_t)type << LOCK_TYPE_SHIFT;
    uint64_t distance = (address - block) / sizeof distance;
    if (block && distance >> LOCK_DISTANCE_BITS == 0)
        entry |= distance << LOCK_DISTANCE_SHIFT | (uint64_t)allocating_node << LOCK_NODE_SHIFT;
    STORE(*word, entry);
    return group;
}

void lock_names_forget(uintptr_t start, uintptr_t end)
{
    for (; start < end; start += SHADOW_GRANULE_BYTES) {
        uint64_t *word = sparse_find(&lock_entries, start, SHADOW_GRANULE_BITS);
        if (word && *word)
            STORE(*word, 0);
    }
}
