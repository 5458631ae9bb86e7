#include "base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { LARGE_BYTES = 2 << 20 };

static void *checked(void *block)
{
    if (!block) {
        fputs("heaplock: out of memory\n", stderr);
        exit(2);
    }
    return block;
}

/* Faulting in a large table page by page would take a quarter of a report's time. */
static void *with_huge_pages(void *block, size_t bytes)
{
    const uintptr_t page_bytes = 4096, offset = (uintptr_t)block % page_bytes;
    if (bytes >= LARGE_BYTES)
        madvise((char *)block - offset, bytes + offset, MADV_HUGEPAGE);
    return block;
}

void *xcalloc(size_t count, size_t size)
{
    return with_huge_pages(checked(calloc(count ? count : 1, size)), count * size);
}

void *xreallocarray(void *block, size_t count, size_t size)
{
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
