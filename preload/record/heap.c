#include "record/heap.h"

#include "record/inspection.h"
#include "record/sampler.h"
#include "record/tripwire.h"
#include "record/upkeep.h"
#include "stream/live_file.h"
#include "sys/kernel.h"
#include "sys/options.h"

#include <sys/single_threaded.h>

const uint8_t heap_small_classes[128] = {0,
                                         1,
                                         [2 ... 3] = 2,
                                         [4 ... 7] = 3,
                                         [8 ... 15] = 4,
                                         [16 ... 31] = 5,
                                         [32 ... 63] = 6,
                                         [64 ... 127] = 7};

_Static_assert(STACK_CACHE_HINTS > 7, "each small class has a hint of its own");

HOT_INLINE void count_free(struct thread *thread, const void *block, struct block taken)
{
    struct weight weight = {1, taken.bytes};
    if (thread->attention & ATTEND_SAMPLING) {
        weight = sampler_weigh(taken.bytes, taken.entry & SHADOW_ROUNDED_UP);
        if (block)
            ADD(*sampler_filter_slot(block), (uint16_t)-1);
    }
    /* A sampler sees no later allocations, but each of them shortens the gap. */
    bool temporary = block && heap_is_temporary(thread, block, taken.entry) &&
                     (!(thread->attention & ATTEND_SAMPLING) ||
                      local.sample_gap_bytes == thread->gap_after_last_block);
    struct hl_counter *counter = counters_find(&thread->counters, heap_key_of(taken), 0);
    if (heap_add_free(thread, counter, temporary, weight.allocs, weight.bytes))
        peak_publish(&thread->balance);
}

static OUT_OF_LINE void count_missed_free(struct thread *thread, struct block missed)
{
    recording_count_loss(HL_LOSS_UNSEEN_FREES);
    count_free(thread, NULL, missed);
}

static OUT_OF_LINE void count_outer_locks(struct thread *thread, uint64_t key, uint64_t bytes)
{
    key |= hl_key(0, 0, HL_COUNTER_OUTER_LOCK);
    for (uint32_t i = 0; i + 1 < thread->hold_count; i++) {
        uint32_t group = thread->state->holds[i].group, inner = i + 1;
        while (inner < thread->hold_count && thread->state->holds[inner].group != group)
            inner++;
        if (inner < thread->hold_count || !group)
            continue;
        struct hl_counter *counter = counters_find(&thread->counters, key, group);
        counter->values[HL_HEAP_ALLOCS]++;
        counter->values[HL_HEAP_BYTES] += bytes;
    }
}

HOT_INLINE void count_allocation(struct thread *thread, uint64_t key, uint32_t lock,
                                 struct weight weight, uint16_t *hints)
{
    struct hl_counter *counter =
        counters_find_hinted(&thread->counters, key, lock, &hints[key % STACK_CACHE_HINTS]);
    if (heap_add_allocation(thread, counter, weight.allocs, weight.bytes))
        peak_publish(&thread->balance);
}

HOT_INLINE void record_exactly(struct thread *thread, void *block, uint64_t bytes, uint64_t owner,
                               uint64_t key_flags, uint16_t *hints)
{
    uint64_t *word = shadow_approach((uintptr_t)block);
    uint64_t key = owner | key_flags | heap_size_class(bytes);
    uint32_t lock = heap_innermost_lock(thread);
    uint64_t entry = heap_hinted_owner(owner, key_flags, lock, hints[key % STACK_CACHE_HINTS]);
    struct block missed = shadow_put(word, (uintptr_t)block, entry, bytes);
    if (UNLIKELY(missed.entry))
        count_missed_free(thread, missed);
    heap_note_block(thread, block, owner, bytes);
    if (UNLIKELY(thread->hold_count > 1))
        count_outer_locks(thread, key, bytes);
    count_allocation(thread, key, lock, (struct weight){1, bytes}, hints);
}

void heap_allocated_unusually(struct thread *thread, void *block, uint64_t bytes,
                              uint64_t key_flags, hook_frame frame, struct known_stack *guess)
{
    struct known_stack *stack = stack_complete(&thread->unwinder, frame, guess);
    if (thread_has_stack(stack))
        record_exactly(thread, block, bytes, thread_key(thread, stack), key_flags, stack->hints);
    thread_leave(thread);
}

void heap_publish_and_leave(struct thread *thread)
{
    peak_publish(&thread->balance);
    thread_leave(thread);
}

/* The hook has found the gap used up. Before a thread's first draw, that means nothing. */
static bool is_sampled(struct thread *thread, uint64_t bytes)
{
    bool sampled = thread->has_sample_gap || bytes >= sampler_draw_gap(&thread->random);
    thread->has_sample_gap = true;
    local.sample_gap_bytes = sampler_draw_gap(&thread->random);
    return sampled;
}

static void record_sample(struct thread *thread, void *block, uint64_t bytes, uint64_t owner,
                          uint64_t key_flags, uint16_t *hints)
{
    bool rounded_up = sampler_draw_rounding(&thread->random, bytes);
    struct block missed =
        shadow_put(NULL, (uintptr_t)block, owner | (rounded_up ? SHADOW_ROUNDED_UP : 0), bytes);
    if (missed.entry)
        count_missed_free(thread, missed);
    ADD(*sampler_filter_slot(block), 1);
    thread->last_block = block;
    thread->last_owner = owner;
    thread->gap_after_last_block = local.sample_gap_bytes;
    count_allocation(thread, owner | key_flags | hl_size_class(bytes), 0,
                     sampler_weigh(bytes, rounded_up), hints);
}

static void leave_after_upkeep(struct thread *thread)
{
    if (thread->attention & ATTEND_TRIM)
        upkeep_trim(thread);
    if (thread->attention & ATTEND_UPKEEP)
        upkeep_run(thread);
    thread_leave(thread);
}

void heap_allocated_slowly(struct thread *thread, void *block, uint64_t bytes, uint64_t key_flags,
                           hook_frame frame)
{
    if (!thread && !(thread = thread_enter_slowly(frame)))
        return;
    bool sampling = thread->attention & ATTEND_SAMPLING;
    uint64_t owner = 0;
    uint16_t *hints = NULL;
    thread->last_block = NULL;
    bool counts = !sampling || is_sampled(thread, bytes);
    if (counts && !thread_is_recording(thread)) {
        inspection_note(HL_LAYOUT_UNRECORDED_BLOCKS);
        thread->unrecorded.blocks++;
        if (bytes < RESIDENCY_CELL_BYTES)
            thread->unrecorded.bytes += max_u64(bytes, options.sample_bytes);
    } else if (counts && (hints = thread_stack_key(thread, frame, &owner))) {
        if (sampling)
            record_sample(thread, block, bytes, owner, key_flags, hints);
        else
            record_exactly(thread, block, bytes, owner, key_flags, hints);
        if (thread->attention & ATTEND_TRIPWIRE)
            tripwire_on_allocation(thread, owner, bytes, frame);
    }
    leave_after_upkeep(thread);
}

HOT_INLINE uint64_t record_free(struct thread *thread, void *block)
{
    struct block taken = shadow_take((uintptr_t)block);
    if (taken.entry)
        count_free(thread, block, taken);
    else if (!thread_is_recording(thread))
        thread->unrecorded.blocks--;
    return taken.entry ? taken.bytes + 1 : SERVING_UNKNOWN_SIZE;
}

uint64_t heap_freeing_unusually(struct thread *thread, void *block)
{
    uint64_t serving = record_free(thread, block);
    thread_leave(thread);
    return serving;
}

uint64_t heap_freeing_slowly(struct thread *thread, void *block, hook_frame frame)
{
    if (!thread && !(thread = thread_enter_slowly(frame)))
        return SERVING_UNKNOWN_SIZE;
    uint64_t serving = record_free(thread, block);
    leave_after_upkeep(thread);
    return serving;
}

struct block heap_resize_begin(void *block, hook_frame frame)
{
    struct thread *thread = thread_enter(frame);
    if (!thread)
        return (struct block){0};
    struct block taken = shadow_take((uintptr_t)block);
    thread_leave(thread);
    return taken;
}

void heap_resize_end(void *block, struct block taken, bool freed, hook_frame frame)
{
    struct thread *thread = taken.entry ? thread_enter(frame) : NULL;
    if (!thread)
        return;
    if (freed)
        count_free(thread, block, taken);
    else
        shadow_put(NULL, (uintptr_t)block, taken.entry & ~(uint64_t)HL_SHADOW_SIZE_MASK,
                   taken.bytes);
    thread_leave(thread);
}

bool heap_yield_memory(uint64_t bytes)
{
    static PER_IMAGE bool yielded;
    generation_notice_fork();
    uint64_t limit_bytes = resource_limit(RLIMIT_AS);
    if (limit_bytes == RLIM_INFINITY || bytes >= limit_bytes || !__libc_single_threaded ||
        local.busy || !generation_image() || !live_header || yielded)
        return false;
    yielded = true;
    recording_fail_with(ENOMEM);
    shadow_release();
    return true;
}
