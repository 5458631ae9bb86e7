/* Futex calls made through syscall(), as by Rust, C++20, Abseil and GLib. The futex word is never
 * read here, since a bad address has to fail with EFAULT. */
#include "hooks/blocking.h"
#include "hooks/mmap.h"
#include "record/inspection.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#define ARGUMENTS                                                                                  \
    long number, long address, long operation, long value, long timeout, long other, long mask
#define PASSED_ON number, address, operation, value, timeout, other, mask

static bool takes_lock(long command)
{
    return command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
}

static OUT_OF_LINE long wait_on_futex(ARGUMENTS)
{
    struct blocking blocking = {
        .lock = (void *)address,
        .kind = HL_LOCK_FUTEX,
        .nature = takes_lock((int)operation & FUTEX_CMD_MASK) ? HL_NATURE_LOCK : HL_NATURE_UNKNOWN};
    bool recorded = blocking_begin(&blocking, HOOK_FRAME());
    long result = REAL(syscall)(PASSED_ON);
    if (recorded)
        blocking_end(&blocking,
                     result == 0 || errno == EINTR ? BLOCKING_WAITED
                     : errno == ETIMEDOUT          ? BLOCKING_TIMED_OUT
                                                   : BLOCKING_NEVER_WAITED,
                     HOOK_FRAME());
    return result;
}

static OUT_OF_LINE long wake_futex(ARGUMENTS)
{
    long result = 0;
    WAKE_BY(result = REAL(syscall)(PASSED_ON), (void *)address);
    return result;
}

/* Every other call is a jump, and must be: after vfork or clone, a frame of ours would not last. */
HOOK long hook_syscall(ARGUMENTS)
{
    if (number == SYS_mmap || number == SYS_mremap || number == SYS_munmap)
        return mmap_by_number(PASSED_ON);
    if (number == SYS_seccomp)
        inspection_note(HL_LAYOUT_SANDBOXED);
    switch (number == SYS_futex ? (int)operation & FUTEX_CMD_MASK : -1) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAIT_REQUEUE_PI:
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
        return wait_on_futex(PASSED_ON);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
    case FUTEX_WAKE_OP:
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
    case FUTEX_CMP_REQUEUE_PI:
    case FUTEX_UNLOCK_PI:
        if (blocking_is_awaited((void *)address))
            return wake_futex(PASSED_ON);
        blocking_end_last_wait();
        break;
    default:
        break;
    }
    return REAL(syscall)(PASSED_ON);
}

EXPORT_AS(hook_syscall, syscall);
