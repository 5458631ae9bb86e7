/* The shape that all allocation hooks share. */
#ifndef HOOKS_ALLOCATION_H
#define HOOKS_ALLOCATION_H

#include "record/heap.h"
#include "record/sampler.h"

/* Marks the thread as inside the allocator. Returns what to put back afterwards. */
HOT_INLINE uint64_t allocator_call_begin(uint64_t serving)
{
    uint64_t outer = local.serving;
    local.serving = serving;
    return outer;
}

/* For an allocation made while another is being served: records it unless it is the same one. */
void allocation_nested(void *block, uint64_t bytes, uint64_t key_flags, uint64_t outer,
                       hook_frame frame);

/* Whether an allocation that was recorded while this one was served is the same one. */
bool allocation_was_recorded_below(const void *block);

/* heap_allocated, out of line. */
void allocation_record(void *block, uint64_t bytes, uint64_t key_flags, hook_frame frame);

HOT_INLINE void *allocator_call_end(void *block, uint64_t bytes, uint64_t key_flags, uint64_t outer,
                                    hook_frame frame)
{
    bool had_nested = local.serving & SERVING_HAD_NESTED;
    local.serving = outer;
    if (UNLIKELY(had_nested) && allocation_was_recorded_below(block))
        local.serving |= outer ? SERVING_HAD_NESTED : 0;
    else if (LIKELY(block && !outer))
        allocation_record(block, bytes, key_flags, frame);
    else if (block)
        allocation_nested(block, bytes, key_flags, outer, frame);
    return block;
}

/* A call that may move a block. It is in the shadow map neither here nor there meanwhile. */
struct resizing {
    void *old;
    struct block taken;
    uint64_t outer, image;
};

HOT_INLINE struct resizing resizing_begin(void *old, uint64_t bytes, hook_frame frame)
{
    struct resizing resizing = {.old = old, .outer = local.resizing};
    if (old && !sampler_skips_free(old)) {
        local.resizing = max_u64(bytes + 1, resizing.outer);
        SIGNAL_FENCE();
        resizing.taken = heap_resize_begin(old, frame);
        resizing.image = thread_image();
    }
    return resizing;
}

/* Takes the place of allocator_call_end. `freed` is of the old block. */
HOT_INLINE void resizing_end(const struct resizing *resizing, bool freed, void *block,
                             uint64_t bytes, uint64_t outer, hook_frame frame)
{
    if (resizing->taken.entry && resizing->image == generation_image())
        heap_resize_end(resizing->old, resizing->taken, freed, frame);
    if (block && sampler_skips(bytes))
        local.serving = outer;
    else
        allocator_call_end(block, bytes, resizing->old ? HL_KEY_REALLOC : 0, outer, frame);
    SIGNAL_FENCE();
    local.resizing = resizing->outer;
}

/* In a function that is not inlined, through which bad_alloc may pass. 0x1b: a relative address. */
#define ALLOCATION_MAY_THROW() __asm__ volatile(".cfi_personality 0x1b, allocation_on_unwinding")

/* Counts the free, then has `release` do it. */
HOT_INLINE void allocation_free(void *block, void (*release)(void *, size_t, size_t), size_t second,
                                size_t third, hook_frame frame)
{
    uint64_t outer = allocator_call_begin(heap_freeing(block, frame));
    release(block, second, third);
    local.serving = outer;
}

/* The same, unless there is nothing to count. */
HOT_INLINE void allocation_release(void *block, void (*release)(void *, size_t, size_t),
                                   size_t second, size_t third, hook_frame frame)
{
    if (!block || sampler_skips_free(block))
        release(block, second, third);
    else
        allocation_free(block, release, second, third, frame);
}

#endif
