#include "hooks/blocking.h"

static OUT_OF_LINE int spin_for(pthread_spinlock_t *lock)
{
    int result = 0;
    WAIT_IN(result = real.pthread_spin_lock(lock), .lock = (const void *)lock, .kind = HL_LOCK_SPIN,
            .flags = HL_WAIT_NEEDS_HOLDER);
    taken_add((const void *)lock);
    return result;
}

HOOK int hook_pthread_spin_lock(pthread_spinlock_t *lock)
{
    if (UNLIKELY(REAL(pthread_spin_trylock)(lock) != 0))
        return spin_for(lock);
    taken_add((const void *)lock);
    return 0;
}

HOOK int hook_pthread_spin_trylock(pthread_spinlock_t *lock)
{
    int error = REAL(pthread_spin_trylock)(lock);
    if (!error)
        taken_add((const void *)lock);
    return error;
}

static OUT_OF_LINE int unlock_for_waiter(pthread_spinlock_t *lock)
{
    int result = 0;
    WAKE_BY(result = REAL(pthread_spin_unlock)(lock), (const void *)lock);
    return result;
}

HOOK int hook_pthread_spin_unlock(pthread_spinlock_t *lock)
{
    taken_remove((const void *)lock);
    return blocking_is_awaited((const void *)lock) ? unlock_for_waiter(lock)
                                                   : REAL(pthread_spin_unlock)(lock);
}

EXPORT(pthread_spin_lock);
EXPORT(pthread_spin_trylock);
EXPORT(pthread_spin_unlock);
