/* Sorts locks into groups that keep their meaning from run to run: a global variable, else the
 * stack that initialised the lock, else the one that allocated it, else its first user. */
#ifndef RECORD_LOCK_NAMES_H
#define RECORD_LOCK_NAMES_H

#include "record/shadow.h"

/* For each lock, low to high: its group, its type, how many words into a heap block it lies, and
 * that block's node. If the block is gone, so is the lock, destroyed or not. */
extern INTERNAL struct sparse_array lock_entries;

enum {
    LOCK_TYPE_SHIFT = HL_LOCK_BITS, /* one bit: only mutexes and rwlocks have entries here */
    LOCK_DISTANCE_SHIFT = LOCK_TYPE_SHIFT + 1,
    LOCK_NODE_SHIFT = 64 - HL_NODE_BITS,
    LOCK_DISTANCE_BITS = LOCK_NODE_SHIFT - LOCK_DISTANCE_SHIFT,
};

bool lock_names_start(void);
/* `node` is the stack that is initialising the lock, or else using it. Returns its group, or 0. */
uint32_t lock_names_assign(const void *lock, enum hl_lock_kind type, uint32_t node,
                           bool initialising);
/* The group of any other kind of lock, which may be only four bytes from the next. */
uint32_t lock_names_wait_only(const void *lock, enum hl_lock_kind kind, uint32_t user);
void lock_names_forget(uintptr_t start, uintptr_t end);

HOT_INLINE bool lock_block_is_unchanged(uintptr_t address, uint64_t entry)
{
    if (!(entry >> LOCK_NODE_SHIFT))
        return true;
    uint64_t distance = entry >> LOCK_DISTANCE_SHIFT & ((1 << LOCK_DISTANCE_BITS) - 1);
    const uint64_t *block =
        sparse_find(&shadow.blocks, address - distance * sizeof distance, HL_SHADOW_GRANULE_BITS);
    return block && hl_key_node(*block) == entry >> LOCK_NODE_SHIFT;
}

/* 0 if the lock has yet to be given one. */
HOT_INLINE uint32_t lock_names_known_group(const void *lock, enum hl_lock_kind type)
{
    const uint64_t *word = sparse_find(&lock_entries, (uintptr_t)lock, HL_SHADOW_GRANULE_BITS);
    uint64_t entry = word ? *word : 0;
    return LIKELY((entry >> LOCK_TYPE_SHIFT & 1) == type) &&
                   LIKELY(lock_block_is_unchanged((uintptr_t)lock, entry))
               ? hl_detail_lock((uint32_t)entry)
               : 0;
}

HOT_INLINE uint32_t lock_names_group(const void *lock, enum hl_lock_kind type, uint32_t user)
{
    uint32_t group = lock_names_known_group(lock, type);
    return LIKELY(group) ? group : lock_names_assign(lock, type, user, false);
}

#endif
