/* Shared by the target programs: keeps allocations and stack frames intact under -O2.
 * Functions named site_* are the ones whose totals a profile is checked against. */
#ifndef TARGETS_COMMON_H
#define TARGETS_COMMON_H
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define NOINLINE __attribute__((noinline))
#else
#define NOINLINE __attribute__((noipa))
#endif
#ifdef __cplusplus
#define SITE extern "C" NOINLINE
#else
#define SITE NOINLINE
#endif

/* Placed after a call, stops it from becoming a tail call. */
#define BARRIER() __asm__ volatile("" ::: "memory")
#define REPEAT(n) for (int repeat_ = 0; repeat_ < (n); repeat_++)
#define CHURN(n, size)                                                                             \
    do {                                                                                           \
        REPEAT (n)                                                                                 \
            free(keep(malloc(size)));                                                              \
        BARRIER();                                                                                 \
    } while (0)
#define LEAK(n, size)                                                                              \
    do {                                                                                           \
        REPEAT (n)                                                                                 \
            keep(malloc(size));                                                                    \
    } while (0)
#define CHECK(cond)                                                                                \
    do {                                                                                           \
        if (!(cond))                                                                               \
            fail(__LINE__, #cond);                                                                 \
    } while (0)
#define LOCK_UNLOCK(n, mutex)                                                                      \
    REPEAT (n)                                                                                     \
    CHECK(pthread_mutex_lock(mutex) == 0 && pthread_mutex_unlock(mutex) == 0)

/* Hides a pointer from the optimizer. */
static inline void *keep(void *p)
{
    __asm__ volatile("" : "+r"(p) : : "memory");
    return p;
}

__attribute__((noreturn)) static inline void fail(int line, const char *what)
{
    dprintf(STDOUT_FILENO, "FAILED at line %d: %s\n", line, what);
    _exit(99);
}

static inline pthread_t start_thread(void *(*body)(void *), void *arg)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, arg) == 0);
    return thread;
}

static inline void *join_thread(pthread_t thread)
{
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

/* Waits for a child; gives its exit code, or -1 if a signal ended it. */
static inline int reap(pid_t pid)
{
    int status;
    CHECK(pid > 0 && waitpid(pid, &status, 0) == pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static inline struct timespec ms_from_now(clockid_t clock, long ms)
{
    struct timespec t;
    clock_gettime(clock, &t);
    t.tv_nsec += ms * 1000000;
    t.tv_sec += t.tv_nsec / 1000000000;
    t.tv_nsec %= 1000000000;
    return t;
}

/* A stack with an inaccessible page on each side, so an overrun faults at once. */
static inline char *guarded_stack(size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *base = (char *)mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(base != MAP_FAILED && mprotect(base + page, size, PROT_READ | PROT_WRITE) == 0);
    return base + page;
}

/* The path of this executable plus a suffix, valid until the next call. */
static inline char *exe_path(const char *suffix)
{
    static char path[PATH_MAX + 64];
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX);
    CHECK(length > 0);
    snprintf(path + length, sizeof path - (size_t)length, "%s", suffix);
    return path;
}
#endif
