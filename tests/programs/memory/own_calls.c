/* Uses the calls of whichever allocator it is linked with, all through weak references, and prints
 * that allocator's name. Each site's comment gives its allocations, bytes and bytes left. */
#include "../hazards/common.h"

#define WEAK __attribute__((weak))
WEAK void *mallocx(size_t, int), *rallocx(void *, size_t, int);
WEAK size_t xallocx(void *, size_t, size_t, int);
WEAK void sdallocx(void *, size_t, int), dallocx(void *, int);
WEAK void *mi_malloc(size_t), *mi_calloc_aligned(size_t, size_t, size_t),
    *mi_realloc(void *, size_t);
WEAK void *mi_heap_new(void), *mi_heap_malloc(void *, size_t);
WEAK char *mi_strdup(const char *);
WEAK int mi_posix_memalign(void **, size_t, size_t);
WEAK void mi_free(void *), mi_heap_destroy(void *);
WEAK void *tc_malloc(size_t), *tc_calloc(size_t, size_t), *tc_realloc(void *, size_t),
    *tc_new(size_t);
WEAK void tc_free(void *), tc_delete(void *);

/* 5, 3,210 and 8. */
SITE void site_jemalloc(void)
{
    sdallocx(rallocx(mallocx(1000, 0), 2000, 0), 2000, 0);
    void *block = mallocx(100, 0);
    CHECK(xallocx(block, 102, 0, 0) >= 102 && xallocx(block, 1 << 20, 0, 0) < 1 << 20);
    dallocx(block, 0);
    keep(mallocx(8, 0));
}

/* 26, 3,532 and 8. */
SITE void site_mimalloc(void *heap)
{
    mi_free(mi_realloc(mi_malloc(1000), 2000));
    free(mi_calloc_aligned(10, 30, 256));
    mi_free(mi_strdup("abc"));
    void *block = NULL;
    CHECK(mi_posix_memalign(&block, 64, 60) == 0 && mi_posix_memalign(&block, 3, 60) != 0);
    mi_free(block);
    REPEAT (20)
        keep(mi_heap_malloc(heap, 8));
    mi_heap_destroy(heap);
    keep(mi_malloc(8));
}

/* 5, 3,328 and 8. */
SITE void site_tcmalloc(void)
{
    tc_free(tc_realloc(tc_malloc(1000), 2000));
    CHECK(tc_realloc(tc_calloc(10, 30), 0) == NULL);
    tc_delete(tc_new(20));
    keep(tc_malloc(8));
}

int main(void)
{
    if (mallocx)
        site_jemalloc();
    if (mi_malloc)
        site_mimalloc(mi_heap_new());
    if (tc_malloc)
        site_tcmalloc();
    puts(mallocx ? "jemalloc" : mi_malloc ? "mimalloc" : tc_malloc ? "tcmalloc" : "none");
    return 0;
}
