#include "unwind/stack_cache.h"

#include "sys/memory.h"
#include "unwind/python_build.h"

#include <string.h>

enum {
    FIRST_BYTES = 16 * KIB,
    MOST_BYTES = 4 * MIB,
    ALL_THREADS_BYTES = 8 * MIB, /* past this, no cache grows beyond its first size */
    BYTES_PER_SLOT = 64,
    MOST_WORDS = 250,
    FIRST_ENTRY = 64,
};

static PER_IMAGE int64_t total_bytes;

static struct cached_stack *entry_at(const struct stack_cache *cache, uint32_t offset)
{
    return (struct cached_stack *)(cache->memory + offset);
}

static uint32_t slot_bytes(uint32_t capacity_bytes)
{
    return capacity_bytes / BYTES_PER_SLOT * sizeof(uint32_t);
}

void stack_cache_clear(struct stack_cache *cache)
{
    static const uint64_t nothing[sizeof(struct cached_stack) / sizeof(uint64_t)];
    if (!cache->capacity_bytes) {
        *cache = (struct stack_cache){.memory = (uint8_t *)nothing,
                                      .slots = (uint32_t *)nothing,
                                      .hash_shift = 63,
                                      .passing.node = cache->passing.node};
        return;
    }
    memset(cache->slots, 0, slot_bytes(cache->capacity_bytes));
    cache->used_bytes = FIRST_ENTRY + slot_bytes(cache->capacity_bytes);
}

void stack_cache_release(struct stack_cache *cache)
{
    if (cache->capacity_bytes > FIRST_BYTES) {
        memory_unmap(cache->memory, cache->capacity_bytes);
        memory_note_resident(-(int64_t)cache->capacity_bytes);
        ADD(total_bytes, -(int64_t)cache->capacity_bytes);
        cache->capacity_bytes = 0;
    }
    stack_cache_clear(cache);
}

/* Starts afresh, in more memory if that is allowed. What is still in use soon comes back. */
static void renew(struct stack_cache *cache)
{
    uint32_t bytes = cache->capacity_bytes ? cache->capacity_bytes * 4 : FIRST_BYTES;
    bool may_grow = bytes == FIRST_BYTES ||
                    (bytes <= MOST_BYTES && LOAD(total_bytes) + bytes <= ALL_THREADS_BYTES);
    uint8_t *memory = may_grow ? memory_map(bytes) : NULL;
    if (!memory) {
        stack_cache_clear(cache);
        return;
    }
    if (cache->capacity_bytes)
        memory_unmap(cache->memory, cache->capacity_bytes);
    ADD(total_bytes, bytes - cache->capacity_bytes);
    memory_note_resident(bytes - cache->capacity_bytes);
    *cache =
        (struct stack_cache){.memory = memory,
                             .slots = (uint32_t *)(memory + FIRST_ENTRY),
                             .hash_shift = 64 - (unsigned)__builtin_ctz(bytes / BYTES_PER_SLOT),
                             .passing.node = cache->passing.node,
                             .used_bytes = FIRST_ENTRY + slot_bytes(bytes),
                             .capacity_bytes = bytes};
}

void stack_cache_prepare(struct stack_cache *cache)
{
    if (!cache->capacity_bytes) {
        renew(cache);
        stack_cache_clear(cache);
    }
}

static uint16_t groups_bytes(size_t words)
{
    return (uint16_t)((words + STACK_CACHE_GROUP_WORDS - 1) / STACK_CACHE_GROUP_WORDS *
                      sizeof(struct word_group));
}

static uint16_t distance_at(const struct cached_stack *entry, uint32_t index)
{
    return stack_cache_groups(entry)[index / STACK_CACHE_GROUP_WORDS]
        .distances[index % STACK_CACHE_GROUP_WORDS];
}

static uintptr_t value_at(const struct cached_stack *entry, uint32_t index)
{
    return stack_cache_groups(entry)[index / STACK_CACHE_GROUP_WORDS]
        .values[index % STACK_CACHE_GROUP_WORDS];
}

/* Returns the new entry's offset, or 0. */
static uint32_t remember(struct stack_cache *cache, const struct last_walk *last_walk,
                         hook_frame frame, uint32_t node)
{
    struct cached_stack *entry = entry_at(cache, cache->used_bytes);
    *entry = (struct cached_stack){
        .frame = frame, .node = node, .groups_bytes = groups_bytes(last_walk->count)};
    for (size_t i = 0; i < round_up(last_walk->count, STACK_CACHE_GROUP_WORDS); i++) {
        const struct step *step =
            &last_walk->steps[last_walk->count - 1 - (i < last_walk->count ? i : 0)];
        uint64_t distance = (uint64_t)(step->slot - frame);
        if (distance > UINT16_MAX)
            return 0;
        stack_cache_groups(entry)[i / STACK_CACHE_GROUP_WORDS]
            .distances[i % STACK_CACHE_GROUP_WORDS] = (uint16_t)distance;
        stack_cache_groups(entry)[i / STACK_CACHE_GROUP_WORDS].values[i % STACK_CACHE_GROUP_WORDS] =
            step->value;
        entry->reach = (uint16_t)max_u64(entry->reach, distance);
        entry->layout = (uint8_t)(entry->layout * 5 + distance);
    }
    uint32_t offset = cache->used_bytes;
    cache->used_bytes += sizeof *entry + entry->groups_bytes;
    return offset;
}

static uint32_t *branch_slot(const struct stack_cache *cache, uint64_t fork, uintptr_t value)
{
    return &cache->slots[hash_word(fork + (value << 7)) >> cache->hash_shift];
}

/* False for a signal handler, which may have come while the interpreter was linking a frame. */
static bool is_in_python(const struct last_walk *last_walk)
{
    uintptr_t end = LOAD(python_build.end);
    for (size_t i = end ? last_walk->count : 0; i--;) {
        const struct step *step = &last_walk->steps[i];
        if (step->is_return_address && step->value > python_build.start && step->value <= end)
            return true;
    }
    return false;
}

static struct cached_stack *search_forks(struct stack_cache *cache, struct last_walk *last_walk,
                                         hook_frame frame, uint32_t agreed)
{
    uint32_t *family = stack_cache_family_slot(cache, frame), *branch = NULL, nearest = *family;
    uint64_t prefix = (uintptr_t)frame;
    for (uint32_t hashed = 0; agreed;) {
        const struct cached_stack *entry = entry_at(cache, nearest);
        for (; hashed < agreed; hashed++)
            prefix = (prefix << 5 | prefix >> 59) + value_at(entry, hashed);
        branch = branch_slot(cache, prefix, frame[distance_at(entry, agreed)]);
        struct cached_stack *other = entry_at(cache, *branch);
        uint32_t further = other->frame == frame ? stack_cache_agreement(other, frame) : 0;
        if (further == STACK_CACHE_AGREES) {
            *family = *branch;
            return other;
        }
        if (further <= agreed)
            break;
        nearest = *branch;
        agreed = further;
    }

    cache->passing.node = walk_stack(last_walk, frame);
    cache->passing.node |= is_in_python(last_walk) ? NODE_IN_PYTHON : 0;
    /* Many stacks occur once, so only one that the tree already has is worth the space. */
    if (last_walk->made_nodes || !last_walk->count || last_walk->count > MOST_WORDS)
        return &cache->passing;
    if (cache->used_bytes + sizeof(struct cached_stack) + groups_bytes(last_walk->count) >
        cache->capacity_bytes) {
        renew(cache);
        return &cache->passing;
    }
    uint32_t offset = remember(cache, last_walk, frame, cache->passing.node);
    if (!offset)
        return &cache->passing;
    if (branch) {
        *branch_slot(cache, prefix, value_at(entry_at(cache, nearest), agreed)) = nearest;
        *branch = offset;
    }
    *family = offset;
    return entry_at(cache, offset);
}

/* Callers with frames of one size keep their words in the same places, so what now lies in the last
 * member's places leads straight to such a sibling, however many forks away it is. Null unless all
 * those places can be read. */
static uint32_t *sibling_slot(const struct stack_cache *cache, const struct last_walk *last_walk,
                              const struct cached_stack *last, hook_frame frame)
{
    if (!bounds_are_own(&last_walk->bounds, frame) ||
        !bounds_are_own(&last_walk->bounds, frame + last->reach))
        return NULL;
    uint64_t hash = (uintptr_t)frame;
    const struct word_group *group = stack_cache_groups(last);
    for (size_t bytes = 0; bytes < last->groups_bytes; bytes += sizeof *group, group++)
        hash = hash_word(hash) + frame[group->distances[0]] + frame[group->distances[1]] * 0x105 +
               frame[group->distances[2]] * 0x20409 + frame[group->distances[3]] * 0x4080111;
    return &cache->slots[hash_word(hash) >> cache->hash_shift];
}

struct cached_stack *stack_cache_search(struct stack_cache *cache, struct last_walk *last_walk,
                                        hook_frame frame, uint32_t agreed)
{
    uint32_t *family = stack_cache_family_slot(cache, frame);
    const struct cached_stack *last = entry_at(cache, *family);
    uint32_t *sibling =
        agreed && last->has_siblings ? sibling_slot(cache, last_walk, last, frame) : NULL;
    if (sibling) {
        struct cached_stack *entry = entry_at(cache, *sibling);
        if (entry->frame == frame && stack_cache_agreement(entry, frame) == STACK_CACHE_AGREES) {
            *family = *sibling;
            return entry;
        }
    }
    struct cached_stack *found = search_forks(cache, last_walk, frame, agreed);
    if (agreed && found != &cache->passing) {
        found->has_siblings = found->reach == last->reach && found->layout == last->layout;
        if (sibling && found->has_siblings)
            *sibling = *family;
    }
    return found;
}
