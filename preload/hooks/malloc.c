#include "hooks/allocation.h"
#include "hooks/hook.h"
#include "record/inspection.h"
#include "record/lock_names.h"
#include "sys/loaded.h"
#include "sys/recorder_lock.h"
#include "unwind/frames.h"

#include <errno.h>

/* If `call` fails only because the recorder has the address space, it gets a second chance. */
#define ALLOCATE_RECORDED(bytes, call)                                                             \
    do {                                                                                           \
        uint64_t outer = allocator_call_begin((bytes) + 1);                                        \
        void *block = call;                                                                        \
        if (UNLIKELY(!block) && heap_yield_memory(bytes))                                          \
            block = call;                                                                          \
        return allocator_call_end(block, bytes, 0, outer, HOOK_FRAME());                           \
    } while (0)

#define ALLOCATE(bytes, call)                                                                      \
    do {                                                                                           \
        if (sampler_skips(bytes))                                                                  \
            return UNSAMPLED(call);                                                                \
        ALLOCATE_RECORDED(bytes, call);                                                            \
    } while (0)

static OUT_OF_LINE void *malloc_nested(size_t bytes)
{
    ALLOCATE_RECORDED(bytes, real.malloc(bytes));
}

static OUT_OF_LINE void *malloc_end_unusually(void *block, size_t bytes, hook_frame frame)
{
    if (!block && heap_yield_memory(bytes))
        block = real.malloc(bytes);
    return allocator_call_end(block, bytes, 0, 0, frame);
}

/* Not built on ALLOCATE, so that the recording of the commonest call is inline. */
static OUT_OF_LINE void *malloc_recorded(size_t bytes)
{
    if (UNLIKELY(local.serving))
        return malloc_nested(bytes);
    local.serving = bytes + 1;
    void *block = real.malloc(bytes);
    if (UNLIKELY(!block) || UNLIKELY(local.serving != bytes + 1)) {
        block = malloc_end_unusually(block, bytes, HOOK_FRAME());
        KEEP_FRAME();
        return block;
    }
    local.serving = 0;
    heap_allocated(block, bytes, 0, HOOK_FRAME());
    return block;
}

/* The commonest hooks only jump, so a call that sampling skips saves no registers. After a jump,
 * the other function's frame is the hook's. */
HOOK void *hook_malloc(size_t bytes)
{
    return sampler_skips(bytes) ? real.unsampled_malloc(bytes) : malloc_recorded(bytes);
}

/* The loader frees a module's link map as it unloads it, whoever asked and however. */
static void notice_unload(void *block, hook_frame frame)
{
    struct thread *thread = thread_enter(frame);
    if (!thread)
        return;
    const struct module *module = module_find(block);
    if (module && recorder_lock()) {
        frames_unload(module);
        lock_names_forget(module->start, module->end);
        module_forget(block);
        recorder_unlock();
    }
    thread_leave(thread);
}

HOT_INLINE void release_with_free(void *block, size_t unused, size_t also_unused)
{
    (void)unused;
    (void)also_unused;
    real.free(block);
}

static OUT_OF_LINE void free_recorded(void *block)
{
    allocation_free(block, release_with_free, 0, 0, HOOK_FRAME());
}

HOT_INLINE void free_any(void *block)
{
    if (!block || sampler_skips_free(block))
        real.free(block);
    else
        free_recorded(block);
}

static OUT_OF_LINE void free_for_loader(void *block)
{
    if (block)
        notice_unload(block, HOOK_FRAME());
    loaded_await_readers();
    free_any(block);
}

HOOK void hook_free(void *block)
{
    if (UNLIKELY((uintptr_t)__builtin_return_address(0) - real.loader_start < real.loader_bytes))
        free_for_loader(block);
    else
        free_any(block);
}

/* A weak reference may have been bound to these before they could be withdrawn. */
static void release_sized(void *block, size_t bytes, size_t unused)
{
    (void)unused;
    REAL(free_sized) ? real.free_sized(block, bytes) : real.free(block);
}

static void release_aligned_sized(void *block, size_t alignment, size_t bytes)
{
    REAL(free_aligned_sized) ? real.free_aligned_sized(block, alignment, bytes) : real.free(block);
}

HOOK void hook_free_sized(void *block, size_t bytes)
{
    allocation_release(block, release_sized, bytes, 0, HOOK_FRAME());
}

HOOK void hook_free_aligned_sized(void *block, size_t alignment, size_t bytes)
{
    allocation_release(block, release_aligned_sized, alignment, bytes, HOOK_FRAME());
}

HOOK void *hook_calloc(size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes))
        return REAL(calloc)(count, size);
    ALLOCATE(bytes, REAL(calloc)(count, size));
}

HOT_INLINE void *resize(void *old, size_t bytes, hook_frame frame)
{
    struct resizing resizing = resizing_begin(old, bytes, frame);
    uint64_t outer = allocator_call_begin(bytes + 1);
    void *block =
        options.sample_bytes ? UNSAMPLED(real.realloc(old, bytes)) : REAL(realloc)(old, bytes);
    if (UNLIKELY(!block && bytes) && heap_yield_memory(bytes))
        block = real.realloc(old, bytes);
    /* A size of 0 frees the block, and may well return null. */
    resizing_end(&resizing, block || !bytes, block, bytes, outer, frame);
    return block;
}

HOOK void *hook_realloc(void *old, size_t bytes)
{
    return resize(old, bytes, HOOK_FRAME());
}

/* glibc's own is just this, and so would come back here through realloc. */
HOOK void *hook_reallocarray(void *old, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes)) {
        errno = ENOMEM;
        return NULL;
    }
    /* The program may have a realloc of its own. */
    void *(*volatile current_realloc)(void *, size_t) = realloc;
    return current_realloc(old, bytes);
}

HOOK int hook_posix_memalign(void **block, size_t alignment, size_t bytes)
{
    if (sampler_skips(bytes))
        return UNSAMPLED(real.posix_memalign(block, alignment, bytes));
    uint64_t outer = allocator_call_begin(bytes + 1);
    int error = REAL(posix_memalign)(block, alignment, bytes);
    if (error == ENOMEM && heap_yield_memory(bytes))
        error = real.posix_memalign(block, alignment, bytes);
    allocator_call_end(error ? NULL : *block, bytes, 0, outer, HOOK_FRAME());
    return error;
}

HOOK void *hook_aligned_alloc(size_t alignment, size_t bytes)
{
    ALLOCATE(bytes, REAL(aligned_alloc)(alignment, bytes));
}

HOOK void *hook_memalign(size_t alignment, size_t bytes)
{
    ALLOCATE(bytes, REAL(memalign)(alignment, bytes));
}

HOOK void *hook_valloc(size_t bytes)
{
    ALLOCATE(bytes, REAL(valloc)(bytes));
}

HOOK void *hook_pvalloc(size_t bytes)
{
    ALLOCATE(bytes, REAL(pvalloc)(bytes));
}

HOOK size_t hook_malloc_usable_size(void *block)
{
    inspection_note(HL_LAYOUT_USES_SLACK);
    return REAL(malloc_usable_size)(block);
}

EXPORT(malloc);
EXPORT(free);
EXPORT(free_sized);
EXPORT(free_aligned_sized);
EXPORT(calloc);
EXPORT(realloc);
EXPORT(reallocarray);
EXPORT(posix_memalign);
EXPORT(aligned_alloc);
EXPORT(memalign);
EXPORT(valloc);
EXPORT(pvalloc);
EXPORT(malloc_usable_size);
