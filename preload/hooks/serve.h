/* The shape that all allocation hooks share. */
#ifndef HOOKS_SERVE_H
#define HOOKS_SERVE_H

#include "record/heap.h"
#include "record/sampler.h"
#include "sys/options.h"

HOT_INLINE bool sampler_skips(size_t bytes)
{
    if (bytes >= local.sample_gap_bytes)
        return false;
    local.sample_gap_bytes -= bytes + 1;
    return true;
}

#define SAMPLE_GAP_SHIELD (UINT64_C(1) << 63)

/* Makes a real call so that what the allocator asks of itself meanwhile is no further chance of a
 * sample. Only while sampling. */
#define UNSAMPLED(call)                                                                            \
    ({                                                                                             \
        uint64_t gap_bytes = local.sample_gap_bytes;                                               \
        local.sample_gap_bytes = SAMPLE_GAP_SHIELD;                                                \
        __auto_type unsampled = call;                                                              \
        local.sample_gap_bytes = gap_bytes;                                                        \
        unsampled;                                                                                 \
    })

HOT_INLINE bool sampler_skips_free(const void *block)
{
    return options.sample_bytes && !__atomic_load_n(sampler_filter_slot(block), __ATOMIC_RELAXED);
}

/* Marks the thread as inside the allocator. Returns what to put back afterwards. */
HOT_INLINE uint64_t serve_begin(uint64_t serving)
{
    uint64_t outer = local.serving;
    local.serving = serving;
    return outer;
}

/* For an allocation made while another is being served: records it unless it is the same one. */
void serve_nested(void *block, uint64_t bytes, uint64_t key_flags, uint64_t outer,
                  hook_frame frame);

/* Whether an allocation that was recorded while this one was served is the same one. */
bool serve_was_recorded_below(const void *block);

/* heap_allocated, out of line. */
void serve_record(void *block, uint64_t bytes, uint64_t key_flags, hook_frame frame);

HOT_INLINE void *serve_end(void *block, uint64_t bytes, uint64_t key_flags, uint64_t outer,
                           hook_frame frame)
{
    bool had_nested = local.serving & SERVING_HAD_NESTED;
    local.serving = outer;
    if (UNLIKELY(had_nested) && serve_was_recorded_below(block))
        local.serving |= outer ? SERVING_HAD_NESTED : 0;
    else if (LIKELY(block && !outer))
        serve_record(block, bytes, key_flags, frame);
    else if (block)
        serve_nested(block, bytes, key_flags, outer, frame);
    return block;
}

/* Counts the free, then has `release` do it. */
HOT_INLINE void serve_free(void *block, void (*release)(void *, size_t, size_t), size_t second,
                           size_t third, hook_frame frame)
{
    struct block taken = heap_freeing(block, frame);
    uint64_t outer = serve_begin(taken.entry ? taken.bytes + 1 : SERVING_UNKNOWN_SIZE);
    release(block, second, third);
    local.serving = outer;
}

/* The same, unless there is nothing to count. */
HOT_INLINE void serve_release(void *block, void (*release)(void *, size_t, size_t), size_t second,
                              size_t third, hook_frame frame)
{
    if (!block || sampler_skips_free(block))
        release(block, second, third);
    else
        serve_free(block, release, second, third, frame);
}

#endif
