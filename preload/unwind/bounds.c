#include "unwind/bounds.h"

#include "sys/kernel.h"

#include <pthread.h>

extern void *__libc_stack_end;

enum { MAX_GROWTH_BYTES = MIB };

/* glibc puts a thread's descriptor at the top of its stack. The main thread's lies elsewhere, and
 * the only thread of a forked child may be either kind. */
void bounds_start(struct stack_bounds *bounds, bool is_main_thread)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0), descriptor = (uintptr_t)pthread_self();
    uintptr_t first_top = (uintptr_t)__libc_stack_end;
    bool is_nearer = here > descriptor || first_top - here < descriptor - here;
    uintptr_t top = is_main_thread && is_nearer ? first_top : descriptor;
    *bounds = (struct stack_bounds){.low = page_start(top), .top = top & ~(uintptr_t)15};
}

void bounds_begin_walk(struct stack_bounds *bounds, uintptr_t address)
{
    bounds->probed_page = page_start(address);
    if (LIKELY(address >= bounds->low) || bounds->guard || bounds->low - address > MAX_GROWTH_BYTES)
        return;
    while (address < bounds->low && !bounds->guard) {
        if (address_is_readable(bounds->low - PAGE_BYTES))
            bounds->low -= PAGE_BYTES;
        else
            bounds->guard = bounds->low - PAGE_BYTES;
    }
}

bool bounds_probe(struct stack_bounds *bounds, uintptr_t address)
{
    if (address % sizeof(uintptr_t) ||
        (page_start(address) != bounds->probed_page && !address_is_readable(address)))
        return false;
    bounds->probed_page = page_start(address);
    return true;
}
