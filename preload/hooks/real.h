/* The functions that the hooks stand in front of. */
#ifndef HOOKS_REAL_H
#define HOOKS_REAL_H

#include "record/image.h"

#include <dlfcn.h>
#include <grp.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>
#include <unistd.h>

/* Newer than the oldest glibc that is supported. */
void free_sized(void *block, size_t bytes);
void free_aligned_sized(void *block, size_t alignment, size_t bytes);
__typeof__(posix_spawn) pidfd_spawn, pidfd_spawnp;

// clang-format off
#define REAL_ALLOCATION_FUNCTIONS(X) \
    X(malloc) X(calloc) X(realloc) X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) \
    X(pvalloc)
#define REAL_OPTIONAL_FUNCTIONS(X) \
    X(free_sized) X(free_aligned_sized) X(pidfd_spawn) X(pidfd_spawnp)
#define REAL_FUNCTIONS(X) \
    REAL_ALLOCATION_FUNCTIONS(X) X(free) X(pthread_mutex_init) X(pthread_mutex_destroy) \
    X(pthread_mutex_lock) X(pthread_mutex_trylock) X(pthread_mutex_timedlock) \
    X(pthread_mutex_clocklock) X(pthread_mutex_unlock) X(pthread_rwlock_init) \
    X(pthread_rwlock_destroy) X(pthread_rwlock_rdlock) X(pthread_rwlock_wrlock) \
    X(pthread_rwlock_tryrdlock) X(pthread_rwlock_trywrlock) X(pthread_rwlock_timedrdlock) \
    X(pthread_rwlock_timedwrlock) X(pthread_rwlock_clockrdlock) X(pthread_rwlock_clockwrlock) \
    X(pthread_rwlock_unlock) X(pthread_cond_clockwait) X(mtx_init) X(mtx_destroy) X(mtx_lock) \
    X(mtx_trylock) X(mtx_timedlock) X(mtx_unlock) X(cnd_wait) X(cnd_timedwait) X(pthread_create) \
    X(pthread_setname_np) X(execve) X(execvpe) X(fexecve) X(execveat) X(system) X(popen) X(_exit) \
    X(daemon) X(setuid) X(seteuid) X(setreuid) X(setresuid) X(chroot) X(setns) X(dlopen) X(dlmopen)
/* Functions with two versions that differ: the older, then the current. exports.map lists them. */
#define REAL_VERSIONED_FUNCTIONS(X) \
    X(pthread_cond_wait, "GLIBC_2.2.5", "GLIBC_2.3.2") \
    X(pthread_cond_timedwait, "GLIBC_2.2.5", "GLIBC_2.3.2") \
    X(posix_spawn, "GLIBC_2.2.5", "GLIBC_2.15") X(posix_spawnp, "GLIBC_2.2.5", "GLIBC_2.15") \
    X(quick_exit, "GLIBC_2.10", "GLIBC_2.24")
// clang-format on

#define DECLARE_POINTER(name) __typeof__(name) *name;
#define DECLARE_POINTERS(name, older, current) __typeof__(name) *name, *old_##name;

extern INTERNAL struct real {
    bool resolved;
    uintptr_t loader_start, loader_bytes;
    void *(*unsampled_malloc)(size_t); /* for a call that sampling skips */
    REAL_FUNCTIONS(DECLARE_POINTER)
    REAL_OPTIONAL_FUNCTIONS(DECLARE_POINTER) /* may be null */
    REAL_VERSIONED_FUNCTIONS(DECLARE_POINTERS)
} real;

/* Exports old_NAME and current_NAME, which the same file must define, as the versions of NAME. */
#define EXPORT_VERSIONS(name, older, current)                                                      \
    __asm__(".symver old_" #name ", " #name "@" older "\n"                                         \
            ".symver current_" #name ", " #name "@@" current)

/* The definition that our own hides. If there is none, the hook is withdrawn: the loader then
 * passes over it, and a library that is loaded later may bring its own. */
void *real_find_or_withdraw(const char *name);

/* real.malloc and real.free need none of this: until resolved, they point at stubs that do it. */
#define REAL(name) (LIKELY(real.resolved) ? (void)0 : real_resolve(), real.name)

#endif
