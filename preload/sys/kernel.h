/* System calls made directly. Unlike libc's wrappers they leave errno alone, are no cancellation
 * points and cannot be interposed. They return -errno on failure. */
#ifndef SYS_KERNEL_H
#define SYS_KERNEL_H

#include "sys/base.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

#define SYSCALL(name, ...) SYSCALL_PADDED(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSCALL_PADDED(number, a, b, c, d, e, f, ...)                                              \
    arch_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* Returns the mask to restore. */
static inline uint64_t signals_block(void)
{
    uint64_t all = UINT64_MAX, before = 0;
    SYSCALL(rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
    return before;
}

static inline void signals_restore(uint64_t mask)
{
    SYSCALL(rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
}

/* The kernel reads the set before it looks at the invalid `how`. */
static inline bool address_is_readable(uintptr_t address)
{
    return SYSCALL(rt_sigprocmask, -1, address, 0, sizeof(uint64_t)) == -EINVAL && address;
}

static inline void sleep_a_millisecond(void)
{
    SYSCALL(nanosleep, (&(struct timespec){0, MILLISECOND_NS}));
}

static inline uint64_t resource_limit(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYSCALL(prlimit64, 0, resource, 0, &limit);
    return limit.rlim_cur;
}

#endif
