/* Who held a lock while others waited. Waiters announce themselves in a slot for the lock. While
 * one is there, each holder adds its hold to its own running total in the slot as it unlocks, and a
 * waiter shares its wait out by how those totals grew. An uncontended unlock reads two words. */
#ifndef RECORD_CONTENTION_H
#define RECORD_CONTENTION_H

#include "record/thread.h"

enum { CONTENTION_SLOT_BITS = 9, CONTENTION_WAITER_BITS = 16 };

/* A lock's address above its number of waiters; 0 if free. A lock uses either of a pair. */
extern INTERNAL uint64_t contention_slots[1 << CONTENTION_SLOT_BITS];

/* A waiter's place in a slot. `held_before` has room for MAX_HOLDERS. */
struct contender {
    uint32_t slot, ticket, holders;
    uint64_t start_cycles;
    uint64_t *held_before;
};

HOT_INLINE size_t contention_pair(const void *lock)
{
    return hash_word((uintptr_t)lock) >> (64 - CONTENTION_SLOT_BITS) & ~1UL;
}

HOT_INLINE bool contention_exists(const void *lock)
{
    const uint64_t *pair = &contention_slots[contention_pair(lock)];
    return (LOAD(pair[0]) >> CONTENTION_WAITER_BITS == (uintptr_t)lock) ||
           (LOAD(pair[1]) >> CONTENTION_WAITER_BITS == (uintptr_t)lock);
}

/* False if no slot is free; the wait is then charged to nobody. */
bool contention_join(struct contender *contender, const void *lock);
/* Turns `held_before` into each holder's cycles during the wait, and returns their sum. */
uint64_t contention_measure(struct contender *contender);
/* The context and node of a measured holder. */
uint64_t contention_holder(const struct contender *contender, uint32_t index);
void contention_leave(const struct contender *contender);

/* Before the real unlock. `start_cycles` is 0 if the hold's start is unknown. */
void contention_add_hold(const void *lock, uint64_t holder, uint64_t start_cycles,
                         uint64_t end_cycles);

#endif
