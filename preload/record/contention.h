/* Who held a lock while others waited. Waiters announce themselves in a slot for the lock. While
 * one is there, waiters and holders post what they do, and never wait to do so. Whoever has just
 * unlocked settles the posts into the slot's ledger, unless another thread is at it. An uncontended
 * unlock reads one word. */
#ifndef RECORD_CONTENTION_H
#define RECORD_CONTENTION_H

#include "record/blame.h"
#include "record/thread.h"

enum {
    CONTENTION_SLOT_BITS = 9,
    CONTENTION_SLOTS = 2 << CONTENTION_SLOT_BITS,
    CONTENTION_MIXED = 1 << 16, /* waiters for several locks have met in the slot */
    CONTENTION_LOCK_SHIFT = 17,
};

_Static_assert(CONTENTION_LOCK_SHIFT + ARCH_ADDRESS_BITS - 1 <= 64, "a word must hold an address");

/* For each slot, high to low: a lock's tag, the flag, and how many waiters it has; or 0. */
extern INTERNAL uint64_t contention_words[CONTENTION_SLOTS];

/* What a futex, semaphore or the like goes by here. Those have slots of their own, so that a crowd
 * of parked threads does not slow the unlocking of mutexes. */
HOT_INLINE const void *contention_wait_only(const void *lock)
{
    return (const void *)((uintptr_t)lock | 1);
}

HOT_INLINE size_t contention_slot(const void *lock)
{
    return (hash_word((uintptr_t)lock) >> (64 - CONTENTION_SLOT_BITS)) * 2 + (uintptr_t)lock % 2;
}

/* Its address, less the lowest bit, which its slot tells. */
HOT_INLINE uint64_t contention_tag(const void *lock)
{
    return (uintptr_t)lock >> 1 << CONTENTION_LOCK_SHIFT;
}

/* May also be true of a lock that nobody waits for. */
HOT_INLINE bool contention_exists(const void *lock)
{
    uint64_t word = LOAD(contention_words[contention_slot(lock)]);
    return UNLIKELY(word) &&
           ((word ^ contention_tag(lock)) >> CONTENTION_LOCK_SHIFT == 0 || word & CONTENTION_MIXED);
}

/* Posts BLAME_WAITER_CAME, and returns the waiter for the event that ends the wait. Null if it
 * cannot; the wait is then charged to nobody. */
struct waiter *contention_join(struct thread *thread, struct blame_event event);
/* Any other event. A release is posted before the real unlock. `thread` is the caller's, or null.
 */
void contention_post(struct thread *thread, const struct blame_event *event);
/* When a waiter last came to the lock's slot, in cycles. */
uint64_t contention_last_arrival(const void *lock);
/* Whether so few waits are open or unsettled that settling takes next to no time. */
bool contention_is_brief(const void *lock);

/* Charges the waits that have ended, in this thread's counters, as far as one short piece of work
 * goes. It does not touch the lock. */
void contention_settle(struct thread *thread, const void *lock);
/* A piece of what such calls have left. False if they have left nothing. */
bool contention_settle_leftovers(struct thread *thread);
/* A piece for any locks, in turn, however little they have posted. One thread at a time. */
void contention_settle_next(struct thread *thread);
/* Everything, however long it takes: for the end of an image. */
void contention_settle_all(struct thread *thread);
/* For a thread that left the recorder by longjmp. */
void contention_abandon(struct thread *thread);

#endif
