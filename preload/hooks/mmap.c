/* The program's own mappings. glibc and the loader make theirs without passing here. */
#include "hooks/mmap.h"

#include "hooks/hook.h"
#include "record/mappings.h"
#include "record/ranges.h"

#include <stdarg.h>
#include <sys/syscall.h>

static uintptr_t end_of(const void *start, size_t bytes)
{
    return (uintptr_t)start + round_up(bytes, PAGE_BYTES);
}

static void count_mapping(const void *start, size_t bytes, hook_frame frame)
{
    if (start != MAP_FAILED)
        mappings_count(&(struct remapping){.start = (uintptr_t)start, .end = end_of(start, bytes)},
                       frame);
}

/* Before the call. */
static struct remapping unmapping(const void *start, size_t bytes)
{
    return (struct remapping){.serial = ranges_next_serial(),
                              .old_start = (uintptr_t)start,
                              .old_end = end_of(start, bytes)};
}

/* Like a realloc, it counts as an unmapping and a new mapping. */
static void count_remapping(struct remapping *change, const void *start, size_t bytes, long flags,
                            hook_frame frame)
{
    if (start == MAP_FAILED)
        return;
    if (flags & MREMAP_DONTUNMAP)
        change->old_end = change->old_start;
    change->start = (uintptr_t)start;
    change->end = end_of(start, bytes);
    mappings_count(change, frame);
}

HOOK void *hook_mmap(void *wanted, size_t bytes, int protection, int flags, int file, off_t offset)
{
    void *start = REAL(mmap)(wanted, bytes, protection, flags, file, offset);
    count_mapping(start, bytes, HOOK_FRAME());
    return start;
}

HOOK void *hook_mmap64(void *wanted, size_t bytes, int protection, int flags, int file,
                       off64_t offset)
{
    void *start = REAL(mmap64)(wanted, bytes, protection, flags, file, offset);
    count_mapping(start, bytes, HOOK_FRAME());
    return start;
}

HOOK int hook_munmap(void *start, size_t bytes)
{
    struct remapping change = unmapping(start, bytes);
    int result = REAL(munmap)(start, bytes);
    if (result == 0)
        mappings_count(&change, HOOK_FRAME());
    return result;
}

HOOK void *hook_mremap(void *old, size_t old_bytes, size_t bytes, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *wanted = va_arg(rest, void *);
    va_end(rest);
    struct remapping change = unmapping(old, old_bytes);
    void *start = REAL(mremap)(old, old_bytes, bytes, flags, wanted);
    count_remapping(&change, start, bytes, flags, HOOK_FRAME());
    return start;
}

long mmap_by_number(long number, long a, long b, long c, long d, long e, long f)
{
    struct remapping change = unmapping((void *)a, (size_t)b);
    long result = REAL(syscall)(number, a, b, c, d, e, f);
    if (number == SYS_mmap)
        count_mapping((void *)result, (size_t)b, HOOK_FRAME());
    else if (number == SYS_mremap)
        count_remapping(&change, (void *)result, (size_t)c, d, HOOK_FRAME());
    else if (result == 0)
        mappings_count(&change, HOOK_FRAME());
    return result;
}

static void count_break(uint64_t serial, uintptr_t before, uintptr_t after, hook_frame frame)
{
    if (after > before)
        mappings_count(&(struct remapping){.start = before, .end = after}, frame);
    else if (after < before)
        mappings_count(&(struct remapping){serial, .old_start = after, .old_end = before}, frame);
}

HOOK void *hook_sbrk(intptr_t bytes)
{
    uint64_t serial = ranges_next_serial();
    void *before = REAL(sbrk)(bytes);
    if (before != (void *)-1)
        count_break(serial, (uintptr_t)before, (uintptr_t)before + (uintptr_t)bytes, HOOK_FRAME());
    return before;
}

HOOK int hook_brk(void *end)
{
    uint64_t serial = ranges_next_serial();
    uintptr_t before = (uintptr_t)REAL(sbrk)(0);
    int result = real.brk(end);
    count_break(serial, before, (uintptr_t)real.sbrk(0), HOOK_FRAME());
    return result;
}

EXPORT(mmap);
EXPORT(mmap64);
EXPORT(munmap);
EXPORT(mremap);
EXPORT(sbrk);
EXPORT(brk);
