/* A thread's memory of stacks it has seen before: for each, the stack words that identify it.
 * Recognising one takes a comparison per frame and no table lookups.
 *
 * Programs repeat themselves, so each stack remembers which came after it, and that is the first
 * guess. Failing that, stacks that start at the same call and stack pointer form a family. One slot
 * points at a member. Where a member differs from the real stack, the words read so far lead to
 * another slot, with a member that agrees for longer. */
#ifndef UNWIND_STACK_CACHE_H
#define UNWIND_STACK_CACHE_H

#include "unwind/walk.h"

enum {
    STACK_CACHE_GROUP_WORDS = 4,
    STACK_CACHE_HINTS = 8,
    STACK_CACHE_SUCCESSOR_BITS = 3,
    STACK_CACHE_UNIT_BYTES = 64,
};

/* Where an entry lies in the cache's memory, in units. The one at 0 matches nothing. */
typedef uint16_t entry_place;

/* Stack words, by their distance from the hook's frame. The last group is padded with repeats. */
struct word_group {
    uint16_t distances[STACK_CACHE_GROUP_WORDS];
    uintptr_t values[STACK_CACHE_GROUP_WORDS];
};

/* A flag in an entry's node: the stack goes through an interpreter, whose frames it still lacks. */
#define NODE_IN_PYTHON (UINT32_C(1) << 31)

struct known_stack {
    uint32_t node;
    uint16_t hints[STACK_CACHE_HINTS]; /* for the caller's use; any value may be stale */
};

struct cached_stack {
    struct known_stack known;
    uint8_t groups;
    uint8_t layout;    /* a hash of the distances */
    bool has_siblings; /* it last took over from a stack with the same layout */
    hook_frame frame;
    entry_place successors[1 << STACK_CACHE_SUCCESSOR_BITS]; /* by a hash of their family */
    uint16_t reach;                                          /* the greatest distance */
};

/* They follow the entry, innermost first. */
HOT_INLINE struct word_group *stack_cache_groups(const struct cached_stack *entry)
{
    return (struct word_group *)(entry + 1);
}

struct stack_cache {
    uint8_t *memory;
    struct cached_stack *last;
    entry_place *slots;
    unsigned hash_shift;
    uint32_t used_bytes, touched_bytes, capacity_bytes;
    uint32_t runs_ended; /* times that a stack which was to repeat did not */
    /* An entry without words, which stands for any stack that is not remembered. */
    struct cached_stack passing;
};

HOT_INLINE struct cached_stack *stack_cache_entry(const struct stack_cache *cache,
                                                  entry_place place)
{
    return (struct cached_stack *)(cache->memory + (size_t)place * STACK_CACHE_UNIT_BYTES);
}

HOT_INLINE entry_place *stack_cache_successor(const struct stack_cache *cache, hook_frame frame)
{
    uint32_t family = (uint32_t)(*hook_return_slot(frame) + (uintptr_t)frame);
    return &cache->last->successors[family * 0x61c88647 >> (32 - STACK_CACHE_SUCCESSOR_BITS)];
}

HOT_INLINE bool word_group_agrees(const struct word_group *group, hook_frame frame)
{
#pragma GCC unroll 4
    for (uint32_t i = 0; i < STACK_CACHE_GROUP_WORDS; i++)
        if (UNLIKELY(arch_frame_record(frame)[group->distances[i]] != group->values[i]))
            return false;
    return true;
}

/* It stops at the first word that differs, so it reads only what a walk would read. Taken branches
 * would push the program's own out of the CPU's history, so most stacks need none. */
HOT_INLINE bool stack_cache_agrees(const struct cached_stack *entry, hook_frame frame)
{
    enum { UNROLLED = 8 };
    if (UNLIKELY(entry->frame != frame))
        return false;
    const struct word_group *group = stack_cache_groups(entry);
    for (uint32_t left = entry->groups;; left -= UNROLLED, group += UNROLLED) {
#pragma GCC unroll 8
        for (uint32_t i = 0; i < UNROLLED; i++) {
            if (UNLIKELY(!word_group_agrees(group + i, frame)))
                return false;
            if (__builtin_expect_with_probability(left == i + 1, 1, 0.15))
                return true;
        }
    }
}

/* Null unless the first guess is right. */
HOT_INLINE struct known_stack *stack_cache_guess(struct stack_cache *cache, hook_frame frame)
{
    struct cached_stack *entry = stack_cache_entry(cache, *stack_cache_successor(cache, frame));
    if (UNLIKELY(!stack_cache_agrees(entry, frame)))
        return NULL;
    cache->last = entry;
    return &entry->known;
}

/* After a wrong guess: searches the family, or else walks. The result lasts until the next call;
 * its node may be NO_STACK. */
struct known_stack *stack_cache_search(struct stack_cache *cache, struct last_walk *last_walk,
                                       hook_frame frame);

/* Makes it empty and ready for use. */
void stack_cache_clear(struct stack_cache *cache);
void stack_cache_prepare(struct stack_cache *cache);
void stack_cache_release(struct stack_cache *cache);

#endif
