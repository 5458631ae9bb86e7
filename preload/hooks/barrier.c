#include "hooks/blocking.h"

/* Each thread is charged for the time since the one before it came. glibc gives the special result
 * to the last, which does not wait. */
HOOK int hook_pthread_barrier_wait(pthread_barrier_t *barrier)
{
    if (blocking_is_awaited(barrier))
        blocking_before_wake(barrier, HOOK_FRAME());
    struct blocking blocking = {
        .lock = barrier, .kind = HL_LOCK_BARRIER, .nature = HL_NATURE_UNKNOWN};
    bool recorded = blocking_begin(&blocking, HOOK_FRAME());
    int result = REAL(pthread_barrier_wait)(barrier);
    if (recorded)
        blocking_end(&blocking, result == 0 ? BLOCKING_WAITED : BLOCKING_NEVER_WAITED,
                     HOOK_FRAME());
    if (result != 0)
        blocking_after_wake(barrier, HOOK_FRAME());
    return result;
}

EXPORT(pthread_barrier_wait);
