/* Heap events. The usual case of each is inline, and everything else is left to one last call, so
 * that the usual case has next to no registers to save. */
#ifndef RECORD_HEAP_H
#define RECORD_HEAP_H

#include "record/shadow.h"
#include "record/thread.h"

/* `thread` has been entered, or is null if the quick way in failed. These leave it. */
void heap_allocated_slowly(struct thread *thread, void *block, uint64_t bytes, uint64_t key_flags,
                           hook_frame frame);
void heap_allocated_unusually(struct thread *thread, void *block, uint64_t bytes,
                              uint64_t key_flags, hook_frame frame, struct known_stack *guess);
uint64_t heap_freeing_slowly(struct thread *thread, void *block, hook_frame frame);
uint64_t heap_freeing_unusually(struct thread *thread, void *block);
void heap_publish_and_leave(struct thread *thread);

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

HOT_INLINE uint64_t heap_key_of(struct block block)
{
    return (block.entry & ~(uint64_t)HL_KEY_SHAPE_MASK) | heap_size_class(block.bytes);
}

HOT_INLINE uint32_t heap_innermost_lock(const struct thread *thread)
{
    return UNLIKELY(thread->hold_count) ? thread->state->holds[thread->hold_count - 1].group : 0;
}

/* This and the next return whether the thread's balance must now be published. */
HOT_INLINE bool heap_add_allocation(struct thread *thread, struct hl_counter *counter,
                                    uint64_t allocs, uint64_t bytes)
{
    counter->values[HL_HEAP_ALLOCS] += allocs;
    counter->values[HL_HEAP_BYTES] += bytes;
    peak_count(&thread->balance, thread->counters.table, counter, (int64_t)bytes);
    return thread->balance.unpublished_bytes > thread->balance.ceiling_bytes;
}

HOT_INLINE bool heap_add_free(struct thread *thread, struct hl_counter *counter, bool temporary,
                              uint64_t frees, uint64_t bytes)
{
    counter->values[HL_HEAP_FREES] += frees;
    counter->values[HL_HEAP_FREED_BYTES] += bytes;
    if (temporary)
        counter->values[HL_HEAP_TEMPORARY] += frees;
    peak_count(&thread->balance, thread->counters.table, counter, -(int64_t)bytes);
    return thread->balance.unpublished_bytes < thread->balance.floor_bytes;
}

/* The address alone will not do: another thread may have freed it and been given it again. */
HOT_INLINE bool heap_is_temporary(const struct thread *thread, const void *block, uint64_t entry)
{
    return UNLIKELY(block == thread->last_block) &&
           (entry ^ thread->last_owner) >> HL_KEY_NODE_SHIFT == 0;
}

/* `owner` is the block's context and node. */
HOT_INLINE void heap_note_block(struct thread *thread, const void *block, uint64_t owner,
                                uint64_t bytes)
{
    thread->last_block = block;
    thread->last_owner = owner;
    thread->totals.allocs++;
    thread->totals.bytes += bytes;
}

/* A free is counted without flags or a lock, so with those it would need another counter. */
HOT_INLINE uint64_t heap_hinted_owner(uint64_t owner, uint64_t key_flags, uint32_t lock,
                                      uint32_t hint)
{
    return LIKELY(!lock && !key_flags) ? shadow_with_hint(owner, hint) : owner;
}

/* After the real call. */
HOT_INLINE void heap_allocated(void *block, uint64_t bytes, uint64_t key_flags, hook_frame frame)
{
    struct thread *thread = thread_enter_quickly(frame);
    if (UNLIKELY(!thread) || UNLIKELY(thread->attention)) {
        heap_allocated_slowly(thread, block, bytes, key_flags, frame);
        return;
    }
    uint64_t *word = shadow_approach((uintptr_t)block);
    struct known_stack *stack = stack_guess(&thread->unwinder, frame);
    if (LIKELY(stack_is_complete(stack)) && shadow_is_vacant(word, bytes) &&
        LIKELY(thread->hold_count <= 1)) {
        uint64_t owner = thread_key(thread, stack), size_class = heap_size_class(bytes);
        uint32_t lock = heap_innermost_lock(thread), hint = stack->hints[size_class];
        struct hl_counter *counter =
            counters_at_hint(&thread->counters, owner | key_flags | size_class, lock, hint);
        if (LIKELY(counter)) {
            shadow_fill(word, (uintptr_t)block, heap_hinted_owner(owner, key_flags, lock, hint),
                        bytes);
            heap_note_block(thread, block, owner, bytes);
            if (UNLIKELY(heap_add_allocation(thread, counter, 1, bytes)))
                heap_publish_and_leave(thread);
            else
                thread_leave_quickly();
            return;
        }
    }
    heap_allocated_unusually(thread, block, bytes, key_flags, frame, stack);
}

/* Before the real call: once freed, another thread may own this address. Returns the block's size
 * as `local.serving` has it. */
HOT_INLINE uint64_t heap_freeing(void *block, hook_frame frame)
{
    struct thread *thread = thread_enter_quickly(frame);
    if (UNLIKELY(!thread) || UNLIKELY(thread->attention))
        return heap_freeing_slowly(thread, block, frame);
    uint64_t *word = sparse_find(&shadow.blocks, (uintptr_t)block, HL_SHADOW_GRANULE_BITS);
    if (UNLIKELY(!word))
        return heap_freeing_unusually(thread, block);
    uint64_t entry = *word;
    struct block taken = {hl_shadow_without_hint(entry),
                          shadow_plain_bytes(entry, (uintptr_t)block)};
    if (UNLIKELY(taken.bytes > SHADOW_MOST_PLAIN_BYTES))
        return heap_freeing_unusually(thread, block);
    uint64_t key = heap_key_of(taken);
    struct hl_counter *counter =
        LIKELY(shadow_has_hint(entry))
            ? counters_at_hint(&thread->counters, key, 0, shadow_hint(entry))
            : NULL;
    if (UNLIKELY(!counter))
        counter = counters_at_home(&thread->counters, key, 0);
    if (UNLIKELY(!counter) || UNLIKELY(thread->balance.unpublished_bytes - (int64_t)taken.bytes <
                                       thread->balance.floor_bytes))
        return heap_freeing_unusually(thread, block);
    *word = 0;
    heap_add_free(thread, counter, heap_is_temporary(thread, block, taken.entry), 1, taken.bytes);
    thread_leave_quickly();
    return taken.bytes + 1;
}

#endif
