#include "record/allocator.h"

#include "sys/lookup.h"
#include "sys/text.h"

#include <string.h>

typedef int jemalloc_control(const char *, void *, size_t *, void *, size_t);

struct allocator allocator;

static void *own_function(const char *name)
{
    return lookup_in(allocator.module, name);
}

void allocator_identify(const void *real_malloc)
{
    allocator.module = module_containing(real_malloc);
    allocator.is_glibc = own_function("gnu_get_libc_version");
    allocator.packs_blocks = !allocator.is_glibc;
}

void allocator_add_layer(const void *real_function)
{
    const struct link_map *module = module_containing(real_function);
    size_t i = 0;
    while (i + 1 < ALLOCATOR_MAX_LAYERS && allocator.layers[i] && allocator.layers[i] != module)
        i++;
    allocator.layers[i] = module;
}

bool allocator_has_layer(const struct link_map *module)
{
    for (size_t i = 0; i < ALLOCATOR_MAX_LAYERS && allocator.layers[i]; i++)
        if (allocator.layers[i] == module)
            return true;
    return false;
}

bool allocator_is_all_of(const struct link_map *module)
{
    return allocator_has_layer(module) && strstr(path_base_name(module->l_name), "alloc");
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
