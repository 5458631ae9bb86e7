#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGE_BYTES = 128 << 10, OWN_MAPPING_BYTES = 2 << 20 };

static void *checked(void *block)
{
    if (!block) {
        fputs("heaplock: out of memory\n", stderr);
        exit(2);
    }
    return block;
}

static void advise_huge_pages(char *start, size_t bytes)
{
    size_t offset = (uintptr_t)start % (size_t)getpagesize();
    madvise(start - offset, bytes + offset, MADV_HUGEPAGE);
}

/* Faulting in tables page by page would take a third of a large report's time. So from the first
 * large one on, the heap grows in long steps of huge pages, and keeps what is freed. */
static void grow_heap_in_huge_pages(void)
{
    static _Atomic(char *) advised_end;
    char *start = advised_end;
    if (!start) {
        start = sbrk(0);
        mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
        mallopt(M_TOP_PAD, 4 * OWN_MAPPING_BYTES);
        mallopt(M_TRIM_THRESHOLD, 8 * OWN_MAPPING_BYTES);
        /* Makes the heap grow now, so that the advice comes before the first fault. */
        void *volatile first_step = malloc(OWN_MAPPING_BYTES / 2);
        free(first_step);
    }
    char *end = sbrk(0);
    advised_end = end;
    if (end > start)
        advise_huge_pages(start, (size_t)(end - start));
}

static void *with_huge_pages(void *block, size_t bytes)
{
    if (bytes >= OWN_MAPPING_BYTES)
        advise_huge_pages(block, bytes);
    return block;
}

void *xcalloc(size_t count, size_t size)
{
    if (count * size >= LARGE_BYTES)
        grow_heap_in_huge_pages();
    return with_huge_pages(checked(calloc(count ? count : 1, size)), count * size);
}

void *xreallocarray(void *block, size_t count, size_t size)
{
    if (count * size >= LARGE_BYTES)
        grow_heap_in_huge_pages();
    return with_huge_pages(checked(reallocarray(block, count ? count : 1, size)), count * size);
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *xvasprintf(const char *format, va_list arguments)
{
    char *text = NULL;
    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
    char *text = NULL;
    FORMAT_ARGUMENTS(text, format);
    return text;
}
