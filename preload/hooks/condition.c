#include "hooks/hook.h"
#include "record/conditions.h"

#include <errno.h>

/* Success is 0 in both families. */
#define WAIT(call, deadline, timed_out)                                                            \
    struct condition_wait wait;                                                                    \
    bool recorded = condition_wait_begin(&wait, condition, mutex, HOOK_FRAME());                   \
    int result = call;                                                                             \
    if (recorded)                                                                                  \
        condition_wait_end(&wait, result == 0, result == (timed_out) ? (deadline) : NULL,          \
                           HOOK_FRAME());                                                          \
    return result

#define DEFINE_SIGNAL(name, type, wakes_all)                                                       \
    HOOK int hook_##name(type condition)                                                           \
    {                                                                                              \
        condition_signal(condition, wakes_all, HOOK_FRAME());                                      \
        return REAL(name)(condition);                                                              \
    }

/* glibc's first condition variables have another layout. */
#define DEFINE_VERSION(prefix)                                                                     \
    HOOK int hook_##prefix##pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)   \
    {                                                                                              \
        WAIT(REAL(prefix##pthread_cond_wait)(condition, mutex), NULL, ETIMEDOUT);                  \
    }                                                                                              \
    HOOK int hook_##prefix##pthread_cond_timedwait(                                                \
        pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline)        \
    {                                                                                              \
        WAIT(REAL(prefix##pthread_cond_timedwait)(condition, mutex, deadline), deadline,           \
             ETIMEDOUT);                                                                           \
    }                                                                                              \
    DEFINE_SIGNAL(prefix##pthread_cond_signal, pthread_cond_t *, false)                            \
    DEFINE_SIGNAL(prefix##pthread_cond_broadcast, pthread_cond_t *, true)

DEFINE_VERSION(old_)
DEFINE_VERSION()
DEFINE_SIGNAL(cnd_signal, cnd_t *, false)
DEFINE_SIGNAL(cnd_broadcast, cnd_t *, true)

HOOK int hook_pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                     clockid_t clock, const struct timespec *deadline)
{
    WAIT(REAL(pthread_cond_clockwait)(condition, mutex, clock, deadline), deadline, ETIMEDOUT);
}

HOOK int hook_cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    WAIT(REAL(cnd_wait)(condition, mutex), NULL, thrd_timedout);
}

HOOK int hook_cnd_timedwait(cnd_t *restrict condition, mtx_t *restrict mutex,
                            const struct timespec *restrict deadline)
{
    WAIT(REAL(cnd_timedwait)(condition, mutex, deadline), deadline, thrd_timedout);
}

EXPORT(pthread_cond_clockwait);
EXPORT(cnd_wait);
EXPORT(cnd_timedwait);
EXPORT(cnd_signal);
EXPORT(cnd_broadcast);
EXPORT_VERSIONS(pthread_cond_wait);
EXPORT_VERSIONS(pthread_cond_timedwait);
EXPORT_VERSIONS(pthread_cond_signal);
EXPORT_VERSIONS(pthread_cond_broadcast);
