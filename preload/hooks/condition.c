/* A condition wait gives up its mutex, and that time is idling, not contention. A thread that is
 * cancelled in one never comes back here, and needs nothing undone. */
#include "hooks/real.h"
#include "record/locks.h"

#define IDLE(mutex, call)                                                                          \
    struct wait idle;                                                                              \
    bool recorded = lock_idle_begin(&idle, mutex, HOOK_FRAME());                                   \
    int result = call;                                                                             \
    if (recorded)                                                                                  \
        lock_idle_end(&idle, HOOK_FRAME());                                                        \
    return result

/* glibc's first condition variables have another layout. */
#define DEFINE_WAITS(version, prefix)                                                              \
    EXPORTED int version##_pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)    \
    {                                                                                              \
        IDLE(mutex, REAL(prefix##pthread_cond_wait)(condition, mutex));                            \
    }                                                                                              \
    EXPORTED int version##_pthread_cond_timedwait(                                                 \
        pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline)        \
    {                                                                                              \
        IDLE(mutex, REAL(prefix##pthread_cond_timedwait)(condition, mutex, deadline));             \
    }

DEFINE_WAITS(old, old_)
DEFINE_WAITS(current, )
EXPORT_VERSIONS(pthread_cond_wait, "GLIBC_2.2.5", "GLIBC_2.3.2");
EXPORT_VERSIONS(pthread_cond_timedwait, "GLIBC_2.2.5", "GLIBC_2.3.2");

EXPORTED int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                    clockid_t clock, const struct timespec *deadline)
{
    IDLE(mutex, REAL(pthread_cond_clockwait)(condition, mutex, clock, deadline));
}

EXPORTED int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    IDLE(mutex, REAL(cnd_wait)(condition, mutex));
}

EXPORTED int cnd_timedwait(cnd_t *restrict condition, mtx_t *restrict mutex,
                           const struct timespec *restrict deadline)
{
    IDLE(mutex, REAL(cnd_timedwait)(condition, mutex, deadline));
}
