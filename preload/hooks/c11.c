/* C11's mtx_t is a pthread mutex, but its functions do not go through pthread's symbols. */
#include "hooks/acquire.h"
#include "hooks/hook.h"

static int try_mtx(void *mutex)
{
    return REAL(mtx_trylock)(mutex);
}

static int unlock_mtx(void *mutex)
{
    return REAL(mtx_unlock)(mutex);
}

static int wait_for_mtx(const struct lock_call *call)
{
    return call->deadline ? REAL(mtx_timedlock)(call->lock, call->deadline)
                          : REAL(mtx_lock)(call->lock);
}

HOT_INLINE struct lock_call mtx_call(mtx_t *mutex, const struct timespec *deadline)
{
    return (struct lock_call){.lock = mutex,
                              .side = LOCK_MUTEX,
                              .results = {thrd_success, thrd_busy, thrd_timedout},
                              .try = try_mtx,
                              .wait = wait_for_mtx,
                              .deadline = deadline};
}

HOOK int hook_mtx_lock(mtx_t *mutex)
{
    return acquire(mtx_call(mutex, NULL), HOOK_FRAME());
}

HOOK int hook_mtx_timedlock(mtx_t *restrict mutex, const struct timespec *restrict deadline)
{
    return acquire(mtx_call(mutex, deadline), HOOK_FRAME());
}

HOOK int hook_mtx_trylock(mtx_t *mutex)
{
    return acquire_by_trying(mtx_call(mutex, NULL), HOOK_FRAME());
}

HOOK int hook_mtx_unlock(mtx_t *mutex)
{
    return release(mutex, LOCK_MUTEX, unlock_mtx, HOOK_FRAME());
}

HOOK int hook_mtx_init(mtx_t *mutex, int type)
{
    int result = REAL(mtx_init)(mutex, type);
    if (result == thrd_success)
        lock_initialised(mutex, HL_LOCK_MUTEX, HOOK_FRAME());
    return result;
}

HOOK void hook_mtx_destroy(mtx_t *mutex)
{
    lock_destroyed(mutex, HOOK_FRAME());
    REAL(mtx_destroy)(mutex);
}

EXPORT(mtx_lock);
EXPORT(mtx_timedlock);
EXPORT(mtx_trylock);
EXPORT(mtx_unlock);
EXPORT(mtx_init);
EXPORT(mtx_destroy);
