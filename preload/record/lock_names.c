#include "record/lock_names.h"

#include "record/thread.h"
#include "stream/stream.h"
#include "sys/lookup.h"
#include "sys/map.h"
#include "sys/memory.h"
#include "sys/recorder_lock.h"
#include "sys/side_stack.h"
#include "unwind/frames.h"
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

enum { KNOWN_LOCK_BITS = 11 };

/* A cache, which any thread overwrites. The check tells whose entry it is, and that it is whole. */
static PER_IMAGE struct known_lock {
    uint64_t entry, check;
} * known_locks;

PER_IMAGE struct sparse_array lock_entries;
static PER_IMAGE struct map groups, offsets_by_node;

bool lock_names_start(void)
{
    return sparse_start(&lock_entries);
}

_Static_assert(HL_LOCK_KINDS <= 16, "origin_key has four bits for the kind");

static uint64_t origin_key(struct origin origin)
{
    return origin.offset << 34 | (uint64_t)origin.place << 8 | origin.kind << 5 | origin.type << 1 |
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
    if (question.link_map == module_of_preload())
        return NULL;
    if (question.link_map)
        question.module = module_find(question.link_map);
    if (question.link_map && !question.module && recorder_lock()) {
        side_stack_run(define_module, &question);
        recorder_unlock();
    }
    return question.module;
}

/* Returns its entry less the type, or 0. */
static uint64_t make_entry(const void *lock, enum hl_lock_kind type, uint32_t node,
                           bool initialising)
{
    bool is_wait_only = type > HL_LOCK_RWLOCK;
    uintptr_t address = (uintptr_t)lock;
    /* Local variables come and go fast, and the searches are slowest when they find nothing. */
    bool is_local = bounds_are_own(&local.thread->unwinder.last_walk.bounds, lock);
    const struct module *module = is_local ? NULL : module_around(lock);
    uintptr_t block = module || is_local ? 0 : shadow_find_around(address);
    uint32_t allocating_node = block ? hl_key_node(shadow_peek(block)) : 0;

    struct origin origin = {type, HL_LOCK_FIRST_USED, node, 0, 0};
    if (module)
        origin = (struct origin){type, HL_LOCK_GLOBAL, module->id, address - module->bias,
                                 initialising || is_wait_only ? node : 0};
    else if (initialising)
        origin.kind = HL_LOCK_INITIALISED;
    else if (block)
        origin = (struct origin){type, HL_LOCK_ALLOCATED, allocating_node, address - block, 0};
    uint64_t entry = find_group(origin), distance = (address - block) / sizeof distance;
    if (!entry)
        recording_count_loss(HL_LOSS_CONTEXTS);
    else if (block && distance >> LOCK_DISTANCE_BITS == 0)
        entry |= distance << LOCK_DISTANCE_SHIFT | (uint64_t)allocating_node << LOCK_NODE_SHIFT;
    return entry;
}

uint32_t lock_names_assign(const void *lock, enum hl_lock_kind type, uint32_t node,
                           bool initialising)
{
    uint64_t entry = make_entry(lock, type, node, initialising);
    uint64_t *word =
        entry ? sparse_place(&lock_entries, (uintptr_t)lock, HL_SHADOW_GRANULE_BITS) : NULL;
    if (word)
        STORE(*word, entry | (uint64_t)type << LOCK_TYPE_SHIFT);
    return hl_detail_lock((uint32_t)entry);
}

uint32_t lock_names_wait_only(const void *lock, enum hl_lock_kind kind, uint32_t user)
{
    /* A runtime's lock is told apart by its frames, and an arena by its kind. */
    if (kind == HL_LOCK_RUNTIME || kind == HL_LOCK_ARENA || kind == HL_LOCK_CRITICAL)
        return find_group((struct origin){kind, HL_LOCK_FIRST_USED, 0, 0, 0});
    if (!memory_map_once((void **)&known_locks, sizeof *known_locks << KNOWN_LOCK_BITS))
        return hl_detail_lock((uint32_t)make_entry(lock, kind, user, false));
    uint64_t identity = hash_word((uintptr_t)lock + hash_word(LOAD(frames_unloads) << 4 | kind));
    struct known_lock *known = &known_locks[identity >> (64 - KNOWN_LOCK_BITS)];
    uint64_t entry = LOAD(known->entry);
    if (!entry || LOAD(known->check) != (entry ^ identity) ||
        !lock_block_is_unchanged((uintptr_t)lock, entry)) {
        entry = make_entry(lock, kind, user, false);
        STORE(known->entry, entry);
        STORE(known->check, entry ^ identity);
    }
    return hl_detail_lock((uint32_t)entry);
}

void lock_names_forget(uintptr_t start, uintptr_t end)
{
    for (; start < end; start += SHADOW_GRANULE_BYTES) {
        uint64_t *word = sparse_find(&lock_entries, start, HL_SHADOW_GRANULE_BITS);
        if (word && *word)
            STORE(*word, 0);
    }
}
