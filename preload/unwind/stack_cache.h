/* A thread's memory of stacks it has seen before: for each, the stack words that identify it.
 * Recognising one takes a comparison per frame and no table lookups.
 *
 * Stacks that start at the same call and stack pointer form a family. One slot points at the
 * family's last member. Where that differs from the real stack, the words read so far lead to
 * another slot, with a member that agrees for longer. */
#ifndef UNWIND_STACK_CACHE_H
#define UNWIND_STACK_CACHE_H

#include "unwind/walk.h"

enum { STACK_CACHE_GROUP_WORDS = 4, STACK_CACHE_HINTS = 8 };

/* Stack words, by their distance from the hook's frame. The last group is padded with repeats. */
struct word_group {
    uint16_t distances[STACK_CACHE_GROUP_WORDS];
    uintptr_t values[STACK_CACHE_GROUP_WORDS];
};

/* A flag in an entry's node: the stack goes through an interpreter, whose frames it still lacks. */
#define NODE_IN_PYTHON (UINT32_C(1) << 31)

struct cached_stack {
    hook_frame frame;
    uint32_t node;
    uint16_t groups_bytes;
    uint16_t reach;                    /* the greatest distance */
    uint8_t layout;                    /* a hash of the distances */
    bool has_siblings;                 /* it last took over from a stack with the same layout */
    uint16_t hints[STACK_CACHE_HINTS]; /* for the caller's use; any value may be stale */
};

/* They follow the entry, innermost first. */
HOT_INLINE struct word_group *stack_cache_groups(const struct cached_stack *entry)
{
    return (struct word_group *)(entry + 1);
}

/* Slots hold offsets into `memory`, which starts with an entry that matches nothing. */
struct stack_cache {
    uint8_t *memory;
    uint32_t *slots;
    unsigned hash_shift;
    uint32_t used_bytes, capacity_bytes;
    /* An entry without words, which stands for any stack that is not remembered. */
    struct cached_stack passing;
};

HOT_INLINE uint32_t *stack_cache_family_slot(const struct stack_cache *cache, hook_frame frame)
{
    return &cache->slots[hash_word(frame[1] ^ (uintptr_t)frame << 16) >> cache->hash_shift];
}

#define STACK_CACHE_AGREES UINT32_MAX

/* The index of the first word that differs, or STACK_CACHE_AGREES. It stops there, so it reads only
 * what a walk would read. */
HOT_INLINE uint32_t stack_cache_agreement(const struct cached_stack *entry, hook_frame frame)
{
    const struct word_group *group = stack_cache_groups(entry);
    const struct word_group *end = (const void *)((const char *)group + entry->groups_bytes);
    do {
#pragma GCC unroll 4
        for (uint32_t i = 0; i < STACK_CACHE_GROUP_WORDS; i++)
            if (UNLIKELY(frame[group->distances[i]] != group->values[i]))
                return (uint32_t)(group - stack_cache_groups(entry)) * STACK_CACHE_GROUP_WORDS + i;
    } while (++group != end);
    return STACK_CACHE_AGREES;
}

/* Makes it empty and ready for use. */
void stack_cache_clear(struct stack_cache *cache);
void stack_cache_prepare(struct stack_cache *cache);
void stack_cache_release(struct stack_cache *cache);

/* For a stack that is not the last of its family: searches the family, or else walks.
 * `agreed` is that member's agreement. The entry lasts until the next call; its node may be
 * NO_STACK. */
struct cached_stack *stack_cache_search(struct stack_cache *cache, struct last_walk *last_walk,
                                        hook_frame frame, uint32_t agreed);

#endif
