/* Hooks for the functions in record/allocator_calls.h. All take at most six integer arguments,
 * which lets one signature serve them all. */
#include "hooks/allocation.h"
#include "hooks/hook.h"
#include "record/inspection.h"
#include "stream/live_file.h"
#include "sys/lookup.h"

#include <errno.h>
#include <string.h>

enum { MAX_ARGUMENTS = 6 };

/* Arguments are numbered from 1, and 0 is none. A call with an old block and no size frees it. */
struct call_shape {
    uint8_t old, count, size;
    bool always_frees, frees_for_zero; /* the old block, even if it gives no new one */
    enum {
        RESULT_BLOCK,
        RESULT_STRING,   /* a block whose size is that of the string in it */
        RESULT_IN_FIRST, /* an error number; the first argument points to the block, old and new */
        RESULT_SIZE,     /* of the old block, which has stayed in place */
        RESULT_ROOM,     /* how much room a block has, or would have */
        RESULT_HEAP_GONE,
    } result;
};

#define CALL_SHAPE(name, ...) {__VA_ARGS__},
static const struct call_shape shapes[ALLOCATOR_CALL_COUNT] = {ALLOCATOR_CALLS(CALL_SHAPE)};

typedef size_t any_call(size_t, size_t, size_t, size_t, size_t, size_t);

static size_t call_real(enum allocator_call call, const size_t *arguments)
{
    return ((any_call *)real.allocator_calls[call])(arguments[1], arguments[2], arguments[3],
                                                    arguments[4], arguments[5], arguments[6]);
}

/* Null if the call failed. May correct the size. */
static void *block_of(const struct call_shape *shape, const size_t *arguments, size_t result,
                      size_t *bytes)
{
    if (shape->result == RESULT_STRING && result)
        *bytes = strlen((const char *)result) + 1;
    if (shape->result == RESULT_IN_FIRST)
        return (int)result ? NULL : *(void **)arguments[1];
    if (shape->result != RESULT_SIZE)
        return (void *)result;
    if (result < *bytes)
        return NULL;
    *bytes += min_u64(result - *bytes, arguments[3]); /* it may take up to this much more */
    return (void *)arguments[1];
}

static OUT_OF_LINE size_t allocate(enum allocator_call call, const size_t *arguments,
                                   hook_frame frame)
{
    ALLOCATION_MAY_THROW();
    const struct call_shape *shape = &shapes[call];
    size_t bytes = arguments[shape->size];
    if (shape->count && __builtin_mul_overflow(bytes, arguments[shape->count], &bytes))
        bytes = SERVING_UNKNOWN_SIZE;
    void *old = (void *)arguments[shape->old];
    if (old && shape->result == RESULT_IN_FIRST)
        old = *(void **)old;
    struct resizing resizing = resizing_begin(old, bytes, frame);
    uint64_t outer = allocator_call_begin(min_u64(bytes, SERVING_UNKNOWN_SIZE) + 1);
    size_t result =
        options.sample_bytes ? UNSAMPLED(call_real(call, arguments)) : call_real(call, arguments);
    void *block = block_of(shape, arguments, result, &bytes);
    resizing_end(&resizing, block || shape->always_frees || (shape->frees_for_zero && !bytes),
                 block, bytes, outer, frame);
    return result;
}

static bool count_free_of(const void *heap, const void *area, void *block, size_t bytes,
                          void *frame)
{
    (void)heap;
    (void)area;
    /* An aligned block may start some way into the room that it was given. */
    for (size_t offset = 0; block && offset < bytes; offset += sizeof(void *))
        if (shadow_peek((uintptr_t)block + offset) &&
            heap_freeing((char *)block + offset, frame) != SERVING_UNKNOWN_SIZE)
            break;
    return true;
}

static void count_heap_gone(const void *heap, hook_frame frame)
{
    bool (*visit)(const void *, bool, typeof(count_free_of) *, const void *) = lookup_in(
        module_containing(real.allocator_calls[CALL_mi_heap_destroy]), "mi_heap_visit_blocks");
    if (visit && heap && generation_has_started() && !recording_has_failed())
        visit(heap, true, count_free_of, frame);
}

static OUT_OF_LINE size_t serve(enum allocator_call call, const size_t *arguments, hook_frame frame)
{
    const struct call_shape *shape = &shapes[call];
    bool only_frees = shape->old && !shape->size;
    /* Only a weak reference that was tested before the hook was withdrawn can come here. */
    if (UNLIKELY(!REAL(allocator_calls)[call])) {
        if (only_frees)
            free((void *)arguments[1]);
        return shape->result == RESULT_IN_FIRST ? ENOMEM : 0;
    }
    if (shape->result == RESULT_HEAP_GONE)
        count_heap_gone((void *)arguments[1], frame);
    if (shape->result == RESULT_ROOM)
        inspection_note(HL_LAYOUT_USES_SLACK);
    if (shape->result >= RESULT_ROOM)
        return call_real(call, arguments);
    if (!only_frees)
        return allocate(call, arguments, frame);
    allocation_release((void *)arguments[1], real.allocator_calls[call], arguments[2], arguments[3],
                       frame);
    return 0;
}

#define DEFINE_CALL(name, ...)                                                                     \
    HOOK size_t hook_##name(size_t a, size_t b, size_t c, size_t d, size_t e, size_t f)            \
    {                                                                                              \
        return serve(CALL_##name, (const size_t[MAX_ARGUMENTS + 1]){0, a, b, c, d, e, f},          \
                     HOOK_FRAME());                                                                \
    }                                                                                              \
    EXPORT_AS(hook_##name, name);

ALLOCATOR_CALLS(DEFINE_CALL)
