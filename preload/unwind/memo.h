/* A thread's memory of stacks it has seen before: for each, the stack words that identify it.
 * Recognising one takes a comparison per frame and no table lookups.
 *
 * Stacks that start at the same call and stack pointer form a family. One slot points at the
 * family's last member. Where that differs from the real stack, the words read so far lead to
 * another slot, with a member that agrees for longer. */
#ifndef UNWIND_MEMO_H
#define UNWIND_MEMO_H

#include "unwind/walk.h"

struct memo_entry {
    hook_frame frame;
    uint32_t node;
    uint32_t count;
    uint64_t words[]; /* innermost first: the value, above its distance from `frame` in 16 bits */
};

/* Slots hold offsets into `memory`, which starts with an entry that matches nothing. */
struct memo {
    uint8_t *memory;
    uint32_t *slots;
    unsigned hash_shift;
    uint32_t used_bytes, capacity_bytes;
};

HOT_INLINE uint32_t *memo_family_slot(const struct memo *memo, hook_frame frame)
{
    return &memo->slots[hash_word(frame[1] ^ (uintptr_t)frame << 16) >> memo->hash_shift];
}

/* The number of words that agree. It stops at the first that does not, so it reads only what a
 * walk would read. */
HOT_INLINE uint32_t memo_agreement(const struct memo_entry *entry, hook_frame frame)
{
    uint32_t i = 0, count = entry->count;
    while (frame[(uint16_t)entry->words[i]] == entry->words[i] >> 16 && ++i < count)
        continue;
    return i;
}

/* Makes it empty and ready for use. */
void memo_clear(struct memo *memo);
void memo_release(struct memo *memo);

/* For a stack that is not the last of its family: searches the family, or else walks.
 * `agreed` is that member's agreement. Returns the node, or NO_STACK. */
uint32_t memo_search(struct memo *memo, struct trail *trail, hook_frame frame, uint32_t agreed);

#endif
