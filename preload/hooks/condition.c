/* A condition wait gives up its mutex, and that time is idling, not contention. A thread that is
 * cancelled in one never comes back here, and needs nothing undone. */
#include "hooks/hook.h"
#include "record/locks.h"

#define IDLE(mutex, call)                                                                          \
    struct wait idle;                                                                              \
    bool recorded = lock_idle_begin(&idle, mutex, HOOK_FRAME());                                   \
    int result = call;                                                                             \
    if (recorded)                                                                                  \
        lock_idle_end(&idle, HOOK_FRAME());                                                        \
    return result

/* glibc's first condition variables have another layout. */
#define DEFINE_WAITS(prefix)                                                                       \
    HOOK int hook_##prefix##pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)   \
    {                                                                                              \
        IDLE(mutex, REAL(prefix##pthread_cond_wait)(condition, mutex));                            \
    }                                                                                              \
    HOOK int hook_##prefix##pthread_cond_timedwait(                                                \
        pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline)        \
    {                                                                                              \
        IDLE(mutex, REAL(prefix##pthread_cond_timedwait)(condition, mutex, deadline));             \
    }

DEFINE_WAITS(old_)
DEFINE_WAITS()

HOOK int hook_pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                     clockid_t clock, const struct timespec *deadline)
{
    IDLE(mutex, REAL(pthread_cond_clockwait)(condition, mutex, clock, deadline));
}

HOOK int hook_cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    IDLE(mutex, REAL(cnd_wait)(condition, mutex));
}

HOOK int hook_cnd_timedwait(cnd_t *restrict condition, mtx_t *restrict mutex,
                            const struct timespec *restrict deadline)
{
    IDLE(mutex, REAL(cnd_timedwait)(condition, mutex, deadline));
}

EXPORT(pthread_cond_clockwait);
EXPORT(cnd_wait);
EXPORT(cnd_timedwait);
EXPORT_VERSIONS(pthread_cond_wait);
EXPORT_VERSIONS(pthread_cond_timedwait);
