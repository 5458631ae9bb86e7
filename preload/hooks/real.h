/* The functions that the hooks stand in front of. */
#ifndef HOOKS_REAL_H
#define HOOKS_REAL_H

#include "record/image.h"

#include <grp.h>
#include <malloc.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>
#include <unistd.h>

// clang-format off
#define REAL_FUNCTIONS(X) \
    X(malloc) X(free) X(calloc) X(realloc) X(posix_memalign) X(aligned_alloc) X(memalign) \
    X(valloc) X(pvalloc) X(pthread_mutex_init) X(pthread_mutex_destroy) X(pthread_mutex_lock) \
    X(pthread_mutex_trylock) X(pthread_mutex_timedlock) X(pthread_mutex_clocklock) \
    X(pthread_mutex_unlock) X(pthread_rwlock_init) X(pthread_rwlock_destroy) \
    X(pthread_rwlock_rdlock) X(pthread_rwlock_wrlock) X(pthread_rwlock_tryrdlock) \
    X(pthread_rwlock_trywrlock) X(pthread_rwlock_timedrdlock) X(pthread_rwlock_timedwrlock) \
    X(pthread_rwlock_clockrdlock) X(pthread_rwlock_clockwrlock) X(pthread_rwlock_unlock) \
    X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait) X(mtx_init) \
    X(mtx_destroy) X(mtx_lock) X(mtx_trylock) X(mtx_timedlock) X(mtx_unlock) X(cnd_wait) \
    X(cnd_timedwait) X(pthread_setname_np) X(execve) X(execvpe) X(fexecve) X(execveat) \
    X(posix_spawn) X(posix_spawnp) X(system) X(popen) X(_exit) X(setuid) X(seteuid) X(setreuid) \
    X(setresuid) X(chroot)
// clang-format on

#define DECLARE_POINTER(name) __typeof__(name) *name;

extern INTERNAL struct real {
    bool resolved;
    uintptr_t loader_start, loader_bytes;
    REAL_FUNCTIONS(DECLARE_POINTER)
    /* glibc's first condition variables have another layout. */
    __typeof__(pthread_cond_wait) *old_cond_wait;
    __typeof__(pthread_cond_timedwait) *old_cond_timedwait;
} real;

/* real.malloc and real.free need none of this: until resolved, they point at stubs that do it. */
#define REAL(name) (LIKELY(real.resolved) ? (void)0 : real_resolve(), real.name)

#endif
