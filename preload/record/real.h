/* The functions that the hooks stand in front of. */
#ifndef RECORD_REAL_H
#define RECORD_REAL_H

#include "record/allocator_calls.h"
#include "sys/base.h"

#include <dlfcn.h>
#include <grp.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

/* Newer than the oldest glibc that is supported. */
void free_sized(void *block, size_t bytes);
void free_aligned_sized(void *block, size_t alignment, size_t bytes);
__typeof__(posix_spawn) pidfd_spawn, pidfd_spawnp;

/* The names that end in an underscore are Fortran's. */
// clang-format off
#define OPENMP_LOCKS(X) \
    X(omp_set_lock, omp_unset_lock, omp_test_lock) X(omp_set_lock_, omp_unset_lock_, omp_test_lock_) \
    X(omp_set_nest_lock, omp_unset_nest_lock, omp_test_nest_lock) \
    X(omp_set_nest_lock_, omp_unset_nest_lock_, omp_test_nest_lock_)
// clang-format on
#define DECLARE_OPENMP_LOCK(set, unset, test)                                                      \
    void set(void *lock), unset(void *lock);                                                       \
    int test(void *lock);
OPENMP_LOCKS(DECLARE_OPENMP_LOCK)
void GOMP_critical_start(void), GOMP_critical_end(void), GOMP_atomic_start(void),
    GOMP_atomic_end(void);
void GOMP_critical_name_start(void *name), GOMP_critical_name_end(void *name);
void __kmpc_critical(void *place, int thread, void *name),
    __kmpc_critical_with_hint(void *place, int thread, void *name, unsigned hint),
    __kmpc_end_critical(void *place, int thread, void *name);

// clang-format off
#define REAL_ALLOCATION_FUNCTIONS(X) \
    X(malloc) X(calloc) X(realloc) X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) \
    X(pvalloc)
#define REAL_OPTIONAL_FUNCTIONS(X) \
    X(free_sized) X(free_aligned_sized) X(pidfd_spawn) X(pidfd_spawnp) \
    X(GOMP_critical_start) X(GOMP_critical_end) X(GOMP_atomic_start) X(GOMP_atomic_end) \
    X(GOMP_critical_name_start) X(GOMP_critical_name_end) X(__kmpc_critical) \
    X(__kmpc_critical_with_hint) X(__kmpc_end_critical)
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
    X(daemon) X(setuid) X(seteuid) X(setreuid) X(setresuid) X(chroot) X(setns) X(prctl) X(dlopen) X(dlmopen) \
    X(cnd_signal) X(cnd_broadcast) X(syscall) X(sem_init) X(sem_wait) X(sem_timedwait) \
    X(sem_clockwait) X(sem_trywait) X(sem_post) X(pthread_spin_lock) X(pthread_spin_trylock) \
    X(pthread_spin_unlock) X(pthread_barrier_wait) X(epoll_wait) X(clone) X(pthread_cancel) \
    X(mmap) X(mmap64) X(munmap) X(mremap) X(sbrk) X(brk) X(makecontext) X(sigaltstack) \
    X(malloc_usable_size)
/* Functions that glibc has in two versions that differ. */
#define REAL_VERSIONED_FUNCTIONS(X) \
    X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_signal) \
    X(pthread_cond_broadcast) X(posix_spawn) X(posix_spawnp) X(quick_exit)
// clang-format on

/* Expands ARCH_VERSIONS_name into two arguments for `macro`. */
#define WITH_VERSIONS(macro, name, ...) macro(name, __VA_ARGS__)

/* C++ operator new and delete. */
// clang-format off
#define PLAIN_NEW_FORMS(X) \
    X(_Znwm) X(_Znam) X(_ZnwmRKSt9nothrow_t) X(_ZnamRKSt9nothrow_t)
#define ALIGNED_NEW_FORMS(X) \
    X(_ZnwmSt11align_val_t) X(_ZnamSt11align_val_t) X(_ZnwmSt11align_val_tRKSt9nothrow_t) \
    X(_ZnamSt11align_val_tRKSt9nothrow_t)
#define DELETE_FORMS(X) \
    X(_ZdlPv) X(_ZdaPv) X(_ZdlPvm) X(_ZdaPvm) X(_ZdlPvRKSt9nothrow_t) X(_ZdaPvRKSt9nothrow_t) \
    X(_ZdlPvSt11align_val_t) X(_ZdaPvSt11align_val_t) X(_ZdlPvmSt11align_val_t) \
    X(_ZdaPvmSt11align_val_t) X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t)
// clang-format on
#define OPERATOR_FORMS(X) PLAIN_NEW_FORMS(X) ALIGNED_NEW_FORMS(X) DELETE_FORMS(X)

#define FORM_NUMBER(name) FORM##name,
enum operator_form { OPERATOR_FORMS(FORM_NUMBER) FORMS };

#define DECLARE_POINTER(name) __typeof__(name) *name;
#define DECLARE_LOCK_POINTERS(set, unset, test)                                                    \
    DECLARE_POINTER(set) DECLARE_POINTER(unset) DECLARE_POINTER(test)
#define DECLARE_POINTERS(name) __typeof__(name) *name, *old_##name;

extern INTERNAL struct real {
    bool resolved, is_postgres;
    uintptr_t loader_start, loader_bytes;
    void *(*unsampled_malloc)(size_t); /* for a call that sampling skips */
    REAL_FUNCTIONS(DECLARE_POINTER)
    REAL_OPTIONAL_FUNCTIONS(DECLARE_POINTER) /* may be null */
    OPENMP_LOCKS(DECLARE_LOCK_POINTERS)      /* likewise */
    REAL_VERSIONED_FUNCTIONS(DECLARE_POINTERS)
    void *operators[FORMS]; /* what the program would have called; may be null */
    void *forwarded[FORMS]; /* the same, unless it is the allocator's */
    void *allocator_calls[ALLOCATOR_CALL_COUNT]; /* may be null */
    const struct link_map *new_runtime; /* the module whose operator new is built on malloc */
} real;

void real_resolve(void);
/* At each attach, since libraries may have come and gone. */
void real_resolve_again(void);

/* real.malloc and real.free need none of this: until resolved, they point at stubs that do it. */
#define REAL(name) (LIKELY(LOAD(real.resolved)) ? (void)0 : real_resolve(), real.name)

#endif
