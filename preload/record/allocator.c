#include "record/allocator.h"

#include "sys/lookup.h"

#include <malloc.h>

typedef int jemalloc_control(const char *, void *, size_t *, void *, size_t);
typedef int tcmalloc_property(const char *, size_t *);

struct allocator allocator;

static void *own_function(const char *name)
{
    return allocator.module && lookup_entry(allocator.module, name)
               ? lookup_from(allocator.module, name)
               : NULL;
}

void allocator_identify(const void *real_malloc)
{
    allocator.module = module_containing(real_malloc);
    allocator.is_glibc = own_function("gnu_get_libc_version");
}

static bool measure_jemalloc(jemalloc_control *mallctl, uint64_t *used_bytes, uint64_t *held_bytes)
{
    uint64_t epoch = 1;
    size_t length = sizeof epoch;
    return mallctl("epoch", &epoch, &length, &epoch, sizeof epoch) == 0 &&
           mallctl("stats.allocated", used_bytes, &length, NULL, 0) == 0 &&
           mallctl("stats.active", held_bytes, &length, NULL, 0) == 0;
}

static bool measure_tcmalloc(tcmalloc_property *property, uint64_t *used_bytes,
                             uint64_t *held_bytes)
{
    size_t returned_bytes = 0;
    bool known = property("generic.current_allocated_bytes", used_bytes) &&
                 property("generic.heap_size", held_bytes) &&
                 property("tcmalloc.pageheap_unmapped_bytes", &returned_bytes);
    *held_bytes -= returned_bytes;
    return known;
}

bool allocator_measure(uint64_t *used_bytes, uint64_t *held_bytes)
{
    if (allocator.is_glibc) {
        struct mallinfo2 info = mallinfo2();
        *used_bytes = info.uordblks + info.hblkhd;
        *held_bytes = info.arena + info.hblkhd;
        return true;
    }
    jemalloc_control *mallctl = own_function("mallctl");
    tcmalloc_property *property = own_function("MallocExtension_GetNumericProperty");
    return mallctl ? measure_jemalloc(mallctl, used_bytes, held_bytes)
                   : property && measure_tcmalloc(property, used_bytes, held_bytes);
}

bool allocator_trim(void)
{
    jemalloc_control *mallctl = own_function("mallctl");
    void (*tcmalloc_release)(void) = own_function("MallocExtension_ReleaseFreeMemory");
    void (*mimalloc_collect)(bool) = own_function("mi_collect");
    int (*trim)(size_t) = own_function("malloc_trim");
    if (mallctl)
        return mallctl("arena.4096.purge", NULL, NULL, NULL, 0) == 0; /* 4096 means all arenas */
    if (tcmalloc_release)
        tcmalloc_release();
    else if (mimalloc_collect)
        mimalloc_collect(true);
    else if (trim)
        trim(0);
    return tcmalloc_release || mimalloc_collect || trim;
}
