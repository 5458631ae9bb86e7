/* Calls each less common C allocation function ten times and checks alignment and size.
 * Every call is one allocation of the requested size, even where the C library
 * builds one of these functions on another, and nothing leaks. */
#include "common.h"
#include <malloc.h>

static void release(void *block, size_t alignment, size_t size)
{
    CHECK(keep(block) && (uintptr_t)keep(block) % alignment == 0);
    CHECK(malloc_usable_size(block) >= size);
    free(block);
}

#define TEN(call, alignment, size)                                                                 \
    do {                                                                                           \
        REPEAT (10)                                                                                \
            release(call, alignment, size);                                                        \
        BARRIER();                                                                                 \
    } while (0)

SITE void site_calloc(void)
{
    TEN(calloc(7, 30), 16, 210);
}
SITE void site_reallocarray(void)
{
    TEN(reallocarray(keep(NULL), 9, 20), 16, 180);
}
SITE void site_aligned_alloc(void)
{
    TEN(aligned_alloc(128, 384), 128, 384);
}
SITE void site_memalign(void)
{
    TEN(memalign(256, 300), 256, 300);
}
SITE void site_valloc(void)
{
    TEN(valloc(500), 4096, 500);
}
SITE void site_pvalloc(void)
{
    TEN(pvalloc(65536), 4096, 65536);
}
SITE void site_strdup(void)
{
    TEN(strdup(keep("eleven char")), 16, 12);
}

SITE void site_posix_memalign(void)
{
    void *block;
    TEN(posix_memalign(&block, 64, 200) == 0 ? block : NULL, 64, 200);
}

int main(void)
{
    site_calloc();
    site_reallocarray();
    site_aligned_alloc();
    site_memalign();
    site_valloc();
    site_pvalloc();
    site_strdup();
    site_posix_memalign();
    puts("all blocks aligned");
    return 0;
}
