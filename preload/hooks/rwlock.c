#include "hooks/acquire.h"
#include "hooks/hook.h"

static int try_read(void *lock)
{
    return REAL(pthread_rwlock_tryrdlock)(lock);
}

static int try_write(void *lock)
{
    return REAL(pthread_rwlock_trywrlock)(lock);
}

static int unlock_rwlock(void *lock)
{
    return REAL(pthread_rwlock_unlock)(lock);
}

static int wait_forever(const struct lock_call *call)
{
    return (call->side == LOCK_READ ? REAL(pthread_rwlock_rdlock)
                                    : REAL(pthread_rwlock_wrlock))(call->lock);
}

static int wait_until(const struct lock_call *call)
{
    return (call->side == LOCK_READ ? REAL(pthread_rwlock_timedrdlock)
                                    : REAL(pthread_rwlock_timedwrlock))(call->lock, call->deadline);
}

static int wait_by_clock(const struct lock_call *call)
{
    return (call->side == LOCK_READ
                ? REAL(pthread_rwlock_clockrdlock)
                : REAL(pthread_rwlock_clockwrlock))(call->lock, call->clock, call->deadline);
}

HOT_INLINE struct lock_call rwlock_call(pthread_rwlock_t *lock, enum lock_side side)
{
    return (struct lock_call){.lock = lock,
                              .side = side,
                              .results = PTHREAD_RESULTS,
                              .try = side == LOCK_READ ? try_read : try_write,
                              .wait = wait_forever};
}

/* Unlike a mutex, an rwlock refuses a malformed deadline even when it is free. */
static OUT_OF_LINE int acquire_by_deadline(struct lock_call call,
                                           int (*wait)(const struct lock_call *), clockid_t clock,
                                           const struct timespec *deadline, hook_frame frame)
{
    call.wait = wait;
    call.clock = clock;
    call.deadline = deadline;
    if (deadline && (!clock_is_supported(clock) || (uint64_t)deadline->tv_nsec >= SECOND_NS))
        return wait(&call);
    return acquire(call, frame);
}

#define DEFINE_SIDE(rd_or_wr, side)                                                                \
    HOOK int hook_pthread_rwlock_##rd_or_wr##lock(pthread_rwlock_t *lock)                          \
    {                                                                                              \
        return acquire(rwlock_call(lock, side), HOOK_FRAME());                                     \
    }                                                                                              \
    HOOK int hook_pthread_rwlock_try##rd_or_wr##lock(pthread_rwlock_t *lock)                       \
    {                                                                                              \
        return acquire_by_trying(rwlock_call(lock, side), HOOK_FRAME());                           \
    }                                                                                              \
    HOOK int hook_pthread_rwlock_timed##rd_or_wr##lock(pthread_rwlock_t *lock,                     \
                                                       const struct timespec *deadline)            \
    {                                                                                              \
        int result = acquire_by_deadline(rwlock_call(lock, side), wait_until, CLOCK_REALTIME,      \
                                         deadline, HOOK_FRAME());                                  \
        KEEP_FRAME();                                                                              \
        return result;                                                                             \
    }                                                                                              \
    HOOK int hook_pthread_rwlock_clock##rd_or_wr##lock(pthread_rwlock_t *lock, clockid_t clock,    \
                                                       const struct timespec *deadline)            \
    {                                                                                              \
        int result = acquire_by_deadline(rwlock_call(lock, side), wait_by_clock, clock, deadline,  \
                                         HOOK_FRAME());                                            \
        KEEP_FRAME();                                                                              \
        return result;                                                                             \
    }

DEFINE_SIDE(rd, LOCK_READ)
DEFINE_SIDE(wr, LOCK_WRITE)

HOOK int hook_pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
    return release(lock, LOCK_WRITE, unlock_rwlock, HOOK_FRAME());
}

HOOK int hook_pthread_rwlock_init(pthread_rwlock_t *lock, const pthread_rwlockattr_t *attributes)
{
    int error = REAL(pthread_rwlock_init)(lock, attributes);
    if (!error)
        lock_initialised(lock, HL_LOCK_RWLOCK, HOOK_FRAME());
    return error;
}

HOOK int hook_pthread_rwlock_destroy(pthread_rwlock_t *lock)
{
    int error = REAL(pthread_rwlock_destroy)(lock);
    if (!error)
        lock_destroyed(lock, HOOK_FRAME());
    return error;
}

EXPORT(pthread_rwlock_unlock);
EXPORT(pthread_rwlock_init);
EXPORT(pthread_rwlock_destroy);
EXPORT(pthread_rwlock_rdlock);
EXPORT(pthread_rwlock_wrlock);
EXPORT(pthread_rwlock_tryrdlock);
EXPORT(pthread_rwlock_trywrlock);
EXPORT(pthread_rwlock_timedrdlock);
EXPORT(pthread_rwlock_timedwrlock);
EXPORT(pthread_rwlock_clockrdlock);
EXPORT(pthread_rwlock_clockwrlock);
