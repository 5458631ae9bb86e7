/* Heap events. The usual case of each is inline, and everything else takes one call. */
#ifndef RECORD_HEAP_H
#define RECORD_HEAP_H

#include "record/shadow.h"
#include "record/thread.h"

/* `thread` has been entered, or is null if the quick way in failed. Both leave it. */
void heap_allocated_slowly(struct thread *thread, void *block, uint64_t bytes, uint64_t key_flags,
                           hook_frame frame);
struct block heap_freeing_slowly(struct thread *thread, void *block, hook_frame frame);
void heap_count_missed_free(struct thread *thread, struct block missed);
void heap_count_outer_locks(struct thread *thread, uint64_t key, uint64_t bytes);

/* For realloc, which may fail: takes the entry before the call, and afterwards either counts the
 * free or puts the entry back. */
struct block heap_resize_begin(void *block, hook_frame frame);
void heap_resize_end(void *block, struct block taken, bool freed, hook_frame frame);

/* After a failed allocation under RLIMIT_AS: stops recording and gives the target the recorder's
 * address space. True if it is worth trying again. */
bool heap_yield_memory(uint64_t bytes);

/* The instruction behind hl_size_class is slow on AMD processors. */
extern INTERNAL const uint8_t heap_small_classes[128];

HOT_INLINE unsigned heap_size_class(uint64_t bytes)
{
    return LIKELY(bytes / 16 < sizeof heap_small_classes) ? heap_small_classes[bytes / 16]
                                                          : hl_size_class(bytes);
}

HOT_INLINE void heap_count_allocation(struct thread *thread, uint64_t key, uint32_t lock,
                                      uint64_t allocs, uint64_t bytes, uint16_t *hints)
{
    struct hl_counter *counter =
        counters_find_hinted(&thread->counters, key, lock, &hints[key % STACK_CACHE_HINTS]);
    counter->values[HL_HEAP_ALLOCS] += allocs;
    counter->values[HL_HEAP_BYTES] += bytes;
    peak_count(&thread->balance, thread->counters.table, counter, (int64_t)bytes);
    if (UNLIKELY(thread->balance.unpublished_bytes > thread->balance.ceiling_bytes))
        peak_publish(&thread->balance);
}

HOT_INLINE void heap_count_free(struct thread *thread, struct block block, bool temporary,
                                uint64_t frees, uint64_t bytes)
{
    uint64_t key = (block.entry & ~(uint64_t)HL_KEY_SHAPE_MASK) | heap_size_class(block.bytes);
    struct hl_counter *counter = counters_find(&thread->counters, key, 0);
    counter->values[HL_HEAP_FREES] += frees;
    counter->values[HL_HEAP_FREED_BYTES] += bytes;
    counter->values[HL_HEAP_TEMPORARY] += temporary ? frees : 0;
    peak_count(&thread->balance, thread->counters.table, counter, -(int64_t)bytes);
    if (UNLIKELY(thread->balance.unpublished_bytes < thread->balance.floor_bytes))
        peak_publish(&thread->balance);
}

/* The address alone will not do: another thread may have freed it and been given it again. */
HOT_INLINE bool heap_is_temporary(const struct thread *thread, const void *block, uint64_t entry)
{
    return (block == thread->last_block) & ((entry ^ thread->last_owner) >> HL_KEY_NODE_SHIFT == 0);
}

/* Counts one block exactly. `owner` is its context and node. */
HOT_INLINE void heap_record_block(struct thread *thread, void *block, uint64_t *word,
                                  uint64_t bytes, uint64_t owner, uint64_t key_flags,
                                  uint16_t *hints)
{
    struct block missed = shadow_put(word, (uintptr_t)block, owner, bytes);
    if (UNLIKELY(missed.entry))
        heap_count_missed_free(thread, missed);
    thread->last_block = block;
    thread->last_owner = owner;
    thread->totals.allocs++;
    thread->totals.bytes += bytes;
    uint64_t key = owner | key_flags | heap_size_class(bytes);
    uint32_t lock = 0;
    if (UNLIKELY(thread->hold_count)) {
        lock = thread->state->holds[thread->hold_count - 1].group;
        if (thread->hold_count > 1)
            heap_count_outer_locks(thread, key, bytes);
    }
    heap_count_allocation(thread, key, lock, 1, bytes, hints);
}

/* After the real call. */
HOT_INLINE void heap_allocated(void *block, uint64_t bytes, uint64_t key_flags, hook_frame frame)
{
    struct thread *thread = thread_enter_quickly(frame);
    if (UNLIKELY(!thread || thread->attention)) {
        heap_allocated_slowly(thread, block, bytes, key_flags, frame);
        return;
    }
    uint64_t owner = 0, *word = shadow_approach((uintptr_t)block);
    uint16_t *hints = thread_stack_key(thread, frame, &owner);
    if (LIKELY(hints))
        heap_record_block(thread, block, word, bytes, owner, key_flags, hints);
    thread_leave(thread);
}

/* Before the real call: once freed, another thread may own this address. */
HOT_INLINE struct block heap_freeing(void *block, hook_frame frame)
{
    struct thread *thread = thread_enter_quickly(frame);
    if (UNLIKELY(!thread || thread->attention))
        return heap_freeing_slowly(thread, block, frame);
    struct block taken = shadow_take((uintptr_t)block);
    if (LIKELY(taken.entry))
        heap_count_free(thread, taken, heap_is_temporary(thread, block, taken.entry), 1,
                        taken.bytes);
    thread_leave(thread);
    return taken;
}

#endif
