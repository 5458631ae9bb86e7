#include "hooks/acquire.h"
#include "hooks/hook.h"

HOT_INLINE int try_mutex(void *mutex)
{
    return REAL(pthread_mutex_trylock)(mutex);
}

HOT_INLINE int unlock_mutex(void *mutex)
{
    return REAL(pthread_mutex_unlock)(mutex);
}

static int wait_forever(const struct lock_call *call)
{
    return REAL(pthread_mutex_lock)(call->lock);
}

static int wait_until(const struct lock_call *call)
{
    return REAL(pthread_mutex_timedlock)(call->lock, call->deadline);
}

static int wait_by_clock(const struct lock_call *call)
{
    return REAL(pthread_mutex_clocklock)(call->lock, call->clock, call->deadline);
}

#define MUTEX_CALL(mutex, ...)                                                                     \
    ((struct lock_call){.lock = (mutex),                                                           \
                        .side = LOCK_MUTEX,                                                        \
                        .results = PTHREAD_RESULTS,                                                \
                        .try = try_mutex,                                                          \
                        __VA_ARGS__})

static OUT_OF_LINE int lock_recorded(pthread_mutex_t *mutex)
{
    return acquire_recorded(MUTEX_CALL(mutex, .wait = wait_forever), HOOK_FRAME());
}

static OUT_OF_LINE int lock_briskly(pthread_mutex_t *mutex)
{
    return LIKELY(acquire_quickly(MUTEX_CALL(mutex), HOOK_FRAME())) ? 0 : lock_recorded(mutex);
}

static OUT_OF_LINE int lock_unless_sampled(pthread_mutex_t *mutex)
{
    return acquire_skipped(MUTEX_CALL(mutex)) ? 0 : lock_recorded(mutex);
}

/* Split for the same reason as malloc. */
HOOK int hook_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    return LIKELY(!local.lock_sample_gap) ? lock_briskly(mutex) : lock_unless_sampled(mutex);
}

HOOK int hook_pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    return acquire_by_trying(MUTEX_CALL(mutex), HOOK_FRAME());
}

HOOK int hook_pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline)
{
    return acquire(MUTEX_CALL(mutex, .wait = wait_until, .deadline = deadline), HOOK_FRAME());
}

HOOK int hook_pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                      const struct timespec *deadline)
{
    if (!clock_is_supported(clock))
        return REAL(pthread_mutex_clocklock)(mutex, clock, deadline);
    return acquire(MUTEX_CALL(mutex, .wait = wait_by_clock, .clock = clock, .deadline = deadline),
                   HOOK_FRAME());
}

static OUT_OF_LINE int unlock_recorded(pthread_mutex_t *mutex)
{
    return release_recorded(mutex, LOCK_MUTEX, unlock_mutex, HOOK_FRAME());
}

HOOK int hook_pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    /* Options are read only after the real functions are found. */
    return release_is_skipped(mutex, LOCK_MUTEX) || release_quickly(mutex, HOOK_FRAME())
               ? real.pthread_mutex_unlock(mutex)
               : unlock_recorded(mutex);
}

HOOK int hook_pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    int error = REAL(pthread_mutex_init)(mutex, attributes);
    if (!error)
        lock_initialised(mutex, HL_LOCK_MUTEX, HOOK_FRAME());
    return error;
}

HOOK int hook_pthread_mutex_destroy(pthread_mutex_t *mutex)
{
    int error = REAL(pthread_mutex_destroy)(mutex);
    if (!error)
        lock_destroyed(mutex, HOOK_FRAME());
    return error;
}

EXPORT(pthread_mutex_lock);
EXPORT(pthread_mutex_trylock);
EXPORT(pthread_mutex_timedlock);
EXPORT(pthread_mutex_clocklock);
EXPORT(pthread_mutex_unlock);
EXPORT(pthread_mutex_init);
EXPORT(pthread_mutex_destroy);
