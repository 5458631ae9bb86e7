#include "unwind/stack_cache.h"

#include "sys/memory.h"
#include "unwind/python_build.h"

#include <string.h>

enum {
    FIRST_BYTES = 16 * KIB,
    GROWTH = 16, /* growing forgets everything, and pages cost nothing until they are touched */
    MOST_BYTES = 4 * MIB,
    ALL_THREADS_BYTES = 8 * MIB, /* touched, past each thread's first size */
    BYTES_PER_SLOT = 64,
    MOST_WORDS = 250,
    RUNS_PER_CHANGE_OF_GUESS = 16,
};

_Static_assert(MOST_BYTES / STACK_CACHE_UNIT_BYTES - 1 == (entry_place)-1, "places must fit");
_Static_assert(sizeof(struct cached_stack) <= STACK_CACHE_UNIT_BYTES, "the slots follow one");

#define AGREES UINT32_MAX

static PER_IMAGE int64_t total_bytes;

static uint32_t slot_bytes(uint32_t capacity_bytes)
{
    return capacity_bytes / BYTES_PER_SLOT * sizeof(entry_place);
}

void stack_cache_clear(struct stack_cache *cache)
{
    static const struct cached_stack nothing;
    cache->last = &cache->passing;
    memset(cache->passing.successors, 0, sizeof cache->passing.successors);
    if (!cache->capacity_bytes) {
        cache->memory = (uint8_t *)&nothing;
        cache->slots = (entry_place *)&nothing;
        cache->hash_shift = 63;
        cache->used_bytes = 0;
        return;
    }
    memset(cache->slots, 0, slot_bytes(cache->capacity_bytes));
    cache->used_bytes = STACK_CACHE_UNIT_BYTES + slot_bytes(cache->capacity_bytes);
}

static void set_touched(struct stack_cache *cache, uint32_t bytes)
{
    ADD(total_bytes,
        (int64_t)(max_u64(bytes, FIRST_BYTES) - max_u64(cache->touched_bytes, FIRST_BYTES)));
    memory_note_resident((int64_t)bytes - cache->touched_bytes);
    cache->touched_bytes = bytes;
}

void stack_cache_release(struct stack_cache *cache)
{
    if (cache->capacity_bytes > FIRST_BYTES) {
        memory_unmap(cache->memory, cache->capacity_bytes);
        set_touched(cache, 0);
        cache->capacity_bytes = 0;
    }
    stack_cache_clear(cache);
}

static bool may_touch_more(void)
{
    return LOAD(total_bytes) < ALL_THREADS_BYTES;
}

/* Starts afresh, in more memory if that is allowed. What is still in use soon comes back. */
static void renew(struct stack_cache *cache)
{
    uint32_t bytes = cache->capacity_bytes ? cache->capacity_bytes * GROWTH : FIRST_BYTES;
    bool may_grow = bytes == FIRST_BYTES || (bytes <= MOST_BYTES && may_touch_more());
    uint8_t *memory = may_grow ? memory_map(bytes) : NULL;
    if (memory) {
        if (cache->capacity_bytes)
            memory_unmap(cache->memory, cache->capacity_bytes);
        cache->memory = memory;
        cache->slots = (entry_place *)(memory + STACK_CACHE_UNIT_BYTES);
        cache->hash_shift = 64 - (unsigned)__builtin_ctz(bytes / BYTES_PER_SLOT);
        cache->capacity_bytes = bytes;
        set_touched(cache, slot_bytes(bytes) + FIRST_BYTES - slot_bytes(FIRST_BYTES));
    }
    stack_cache_clear(cache);
}

void stack_cache_prepare(struct stack_cache *cache)
{
    if (!cache->capacity_bytes)
        renew(cache);
}

static bool has_room(struct stack_cache *cache, uint32_t bytes)
{
    uint32_t end = cache->used_bytes + bytes;
    if (end <= cache->touched_bytes)
        return true;
    if (end > cache->capacity_bytes || !may_touch_more())
        return false;
    set_touched(cache, (uint32_t)round_up(end, LEAST_PAGE_BYTES));
    return true;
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

/* The index of the first word that differs, or AGREES. */
static uint32_t agreement(const struct cached_stack *entry, hook_frame frame)
{
    const struct word_group *group = stack_cache_groups(entry);
    for (uint32_t i = 0; entry->frame == frame; i++, group++) {
        if (i == entry->groups)
            return AGREES;
#pragma GCC unroll 4
        for (uint32_t word = 0; word < STACK_CACHE_GROUP_WORDS; word++)
            if (UNLIKELY(arch_frame_record(frame)[group->distances[word]] != group->values[word]))
                return i * STACK_CACHE_GROUP_WORDS + word;
    }
    return 0;
}

/* Of the last walk. Returns 0 if it is not kept. */
static entry_place remember(struct stack_cache *cache, const struct last_walk *last_walk,
                            hook_frame frame)
{
    size_t words = round_up(last_walk->count, STACK_CACHE_GROUP_WORDS);
    uint8_t groups = (uint8_t)(words / STACK_CACHE_GROUP_WORDS);
    uint32_t bytes = (uint32_t)round_up(
        sizeof(struct cached_stack) + groups * sizeof(struct word_group), STACK_CACHE_UNIT_BYTES);
    if (!has_room(cache, bytes)) {
        renew(cache);
        return 0;
    }
    entry_place place = (entry_place)(cache->used_bytes / STACK_CACHE_UNIT_BYTES);
    struct cached_stack *entry = stack_cache_entry(cache, place);
    uint64_t reach = 0, layout = 0;
    for (size_t i = 0; i < words; i++) {
        const struct step *step =
            &last_walk->steps[last_walk->count - 1 - (i < last_walk->count ? i : 0)];
        struct word_group *group = &stack_cache_groups(entry)[i / STACK_CACHE_GROUP_WORDS];
        uint64_t distance = (uint64_t)(step->slot - arch_frame_record(frame));
        group->distances[i % STACK_CACHE_GROUP_WORDS] = (uint16_t)distance;
        group->values[i % STACK_CACHE_GROUP_WORDS] = step->value;
        reach = max_u64(reach, distance);
        layout = layout * 5 + distance;
    }
    if (reach > UINT16_MAX)
        return 0;
    *entry = (struct cached_stack){.known.node = cache->passing.known.node,
                                   .groups = groups,
                                   .layout = (uint8_t)layout,
                                   .frame = frame,
                                   .reach = (uint16_t)reach};
    cache->used_bytes += bytes;
    return place;
}

static entry_place *slot_for(const struct stack_cache *cache, uint64_t key)
{
    return &cache->slots[hash_word(key) >> cache->hash_shift];
}

static entry_place *family_slot(const struct stack_cache *cache, hook_frame frame)
{
    return slot_for(cache, *hook_return_slot(frame) ^ (uintptr_t)frame << 16);
}

static entry_place *branch_slot(const struct stack_cache *cache, uint64_t fork, uintptr_t value)
{
    return slot_for(cache, fork + (value << 7));
}

static bool is_of_family(const struct cached_stack *entry, hook_frame frame)
{
    return entry->frame == frame && value_at(entry, 0) == *hook_return_slot(frame);
}

/* False for a signal handler, which may have come while the interpreter was linking a frame. */
static bool is_in_python(const struct last_walk *last_walk)
{
    uintptr_t end = LOAD(python_build.end);
    for (size_t i = end ? last_walk->count : 0; i--;) {
        const struct step *step = &last_walk->steps[i];
        uintptr_t ip = arch_code_address(step->value);
        if (step->is_return_address && ip > python_build.start && ip <= end)
            return true;
    }
    return false;
}

/* Returns 0 for a stack that is not remembered, whose node is then the passing entry's. */
static entry_place search_forks(struct stack_cache *cache, struct last_walk *last_walk,
                                hook_frame frame, entry_place nearest)
{
    entry_place *branch = NULL;
    uint64_t prefix = (uintptr_t)frame;
    uint32_t agreed = agreement(stack_cache_entry(cache, nearest), frame);
    for (uint32_t hashed = 0; agreed && agreed != AGREES;) {
        const struct cached_stack *entry = stack_cache_entry(cache, nearest);
        for (; hashed < agreed; hashed++)
            prefix = (prefix << 5 | prefix >> 59) + value_at(entry, hashed);
        branch = branch_slot(cache, prefix, arch_frame_record(frame)[distance_at(entry, agreed)]);
        uint32_t further = agreement(stack_cache_entry(cache, *branch), frame);
        if (further <= agreed)
            break;
        nearest = *branch;
        agreed = further;
    }
    if (agreed == AGREES)
        return nearest;

    uint32_t node = walk_stack(last_walk, frame);
    cache->passing.known.node = node | (is_in_python(last_walk) ? NODE_IN_PYTHON : 0);
    /* Many stacks occur once, so only one that the tree already has is worth the space. */
    if (last_walk->made_nodes || !last_walk->count || last_walk->count > MOST_WORDS)
        return 0;
    entry_place place = remember(cache, last_walk, frame);
    if (place && branch) {
        *branch_slot(cache, prefix, value_at(stack_cache_entry(cache, nearest), agreed)) = nearest;
        *branch = place;
    }
    if (place)
        *family_slot(cache, frame) = place;
    return place;
}

/* Callers with frames of one size keep their words in the same places, so what now lies in one
 * member's places leads straight to such a sibling, however many forks away it is. Null unless all
 * those places can be read. */
static entry_place *sibling_slot(const struct stack_cache *cache, const struct last_walk *last_walk,
                                 const struct cached_stack *member, hook_frame frame)
{
    const uintptr_t *words = arch_frame_record(frame);
    if (!bounds_are_own(&last_walk->bounds, words) ||
        !bounds_are_own(&last_walk->bounds, words + member->reach))
        return NULL;
    uint64_t hash = (uintptr_t)frame;
    const struct word_group *group = stack_cache_groups(member);
    for (const struct word_group *end = group + member->groups; group < end; group++)
        hash = hash_word(hash) + words[group->distances[0]] + words[group->distances[1]] * 0x105 +
               words[group->distances[2]] * 0x20409 + words[group->distances[3]] * 0x4080111;
    return slot_for(cache, hash);
}

/* `nearest` is any member, or 0 for none. */
static entry_place search_family(struct stack_cache *cache, struct last_walk *last_walk,
                                 hook_frame frame, entry_place nearest)
{
    const struct cached_stack *member = stack_cache_entry(cache, nearest);
    entry_place *sibling =
        member->has_siblings ? sibling_slot(cache, last_walk, member, frame) : NULL;
    if (sibling && stack_cache_agrees(stack_cache_entry(cache, *sibling), frame))
        return *sibling;
    entry_place place = search_forks(cache, last_walk, frame, nearest);
    if (place && nearest && place != nearest) {
        struct cached_stack *found = stack_cache_entry(cache, place);
        found->has_siblings = found->reach == member->reach && found->layout == member->layout;
        if (sibling && found->has_siblings)
            *sibling = place;
    }
    return place;
}

struct known_stack *stack_cache_search(struct stack_cache *cache, struct last_walk *last_walk,
                                       hook_frame frame)
{
    entry_place *guess = stack_cache_successor(cache, frame), nearest = *guess;
    /* A stack that comes in runs will come in a run again. */
    bool keeps_guess = stack_cache_entry(cache, nearest) == cache->last &&
                       ++cache->runs_ended % RUNS_PER_CHANGE_OF_GUESS;
    if (!is_of_family(stack_cache_entry(cache, nearest), frame)) {
        nearest = *family_slot(cache, frame);
        nearest = is_of_family(stack_cache_entry(cache, nearest), frame) ? nearest : 0;
    }
    entry_place place = search_family(cache, last_walk, frame, nearest);
    if (place && !keeps_guess)
        *guess = place;
    cache->last = place ? stack_cache_entry(cache, place) : &cache->passing;
    return &cache->last->known;
}
