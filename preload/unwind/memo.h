/* A thread's memory of stacks it has seen before: for each, the stack words that identify it.
 * Recognising one takes a comparison per frame and no table lookups.
 *
 * Stacks that start at the same call and stack pointer form a family. One slot points at the
 * family's last member. Where that differs from the real stack, the words read so far lead to
 * another slot, with a member that agrees for longer. */
#ifndef UNWIND_MEMO_H
#define UNWIND_MEMO_H

#include "unwind/walk.h"

enum { MEMO_GROUP_WORDS = 4, MEMO_HINTS = 8 };

/* Stack words, by their distance from the hook's frame. The last group is padded with repeats. */
struct memo_group {
    uint16_t distances[MEMO_GROUP_WORDS];
    uintptr_t values[MEMO_GROUP_WORDS];
};

struct memo_entry {
    hook_frame frame;
    uint32_t node;
    uint16_t groups_bytes;
    uint16_t reach;             /* the greatest distance */
    uint8_t layout;             /* a hash of the distances */
    bool has_siblings;          /* it last took over from a stack with the same layout */
    uint16_t hints[MEMO_HINTS]; /* for the caller's use; any value may be stale */
};

/* They follow the entry, innermost first. */
HOT_INLINE struct memo_group *memo_groups(const struct memo_entry *entry)
{
    return (struct memo_group *)(entry + 1);
}

/* Slots hold offsets into `memory`, which starts with an entry that matches nothing. */
struct memo {
    uint8_t *memory;
    uint32_t *slots;
    unsigned hash_shift;
    uint32_t used_bytes, capacity_bytes;
    /* An entry without words, which stands for any stack that is not remembered. */
    struct memo_entry passing;
};

HOT_INLINE uint32_t *memo_family_slot(const struct memo *memo, hook_frame frame)
{
    return &memo->slots[hash_word(frame[1] ^ (uintptr_t)frame << 16) >> memo->hash_shift];
}

#define MEMO_AGREES UINT32_MAX

/* The index of the first word that differs, or MEMO_AGREES. It stops there, so it reads only what
 * a walk would read. */
HOT_INLINE uint32_t memo_agreement(const struct memo_entry *entry, hook_frame frame)
{
    const struct memo_group *group = memo_groups(entry);
    const struct memo_group *end = (const void *)((const char *)group + entry->groups_bytes);
    do {
#pragma GCC unroll 4
        for (uint32_t i = 0; i < MEMO_GROUP_WORDS; i++)
            if (UNLIKELY(frame[group->distances[i]] != group->values[i]))
                return (uint32_t)(group - memo_groups(entry)) * MEMO_GROUP_WORDS + i;
    } while (++group != end);
    return MEMO_AGREES;
}

/* Makes it empty and ready for use. */
void memo_clear(struct memo *memo);
void memo_prepare(struct memo *memo);
void memo_release(struct memo *memo);

/* For a stack that is not the last of its family: searches the family, or else walks.
 * `agreed` is that member's agreement. The entry lasts until the next call; its node may be
 * NO_STACK. */
struct memo_entry *memo_search(struct memo *memo, struct trail *trail, hook_frame frame,
                               uint32_t agreed);

#endif
