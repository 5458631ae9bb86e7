#include "hooks/real.h"

#include "hooks/new.h"
#include "record/allocator.h"
#include "sys/lookup.h"

#include <dlfcn.h>
#include <errno.h>

#define OLD_VERSION "GLIBC_2.2.5"

static void *resolve_then_malloc(size_t bytes)
{
    return REAL(malloc)(bytes);
}

static void resolve_then_free(void *block)
{
    REAL(free)(block);
}

struct real real = {.malloc = resolve_then_malloc, .free = resolve_then_free};

/* libc has every one of these, so dlsym cannot fail, and therefore does not allocate. */
void real_resolve(void)
{
    if (real.resolved)
        return;
    int saved_errno = errno;
#define RESOLVE(name) real.name = dlsym(RTLD_NEXT, #name);
    REAL_FUNCTIONS(RESOLVE)
    real.old_cond_wait = dlvsym(RTLD_NEXT, "pthread_cond_wait", OLD_VERSION);
    real.old_cond_timedwait = dlvsym(RTLD_NEXT, "pthread_cond_timedwait", OLD_VERSION);

    struct dl_find_object loader;
    if (_dl_find_object((void *)_r_debug.r_brk, &loader) == 0) {
        real.loader_start = (uintptr_t)loader.dlfo_map_start;
        real.loader_bytes = (uintptr_t)loader.dlfo_map_end - real.loader_start;
    }
    allocator_identify(real.malloc);
    STORE(real.resolved, true);
    new_resolve();
    errno = saved_errno;
}
