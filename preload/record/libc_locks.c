#include "record/libc_locks.h"

#include "record/blocking.h"
#include "sys/kernel.h"
#include "sys/lookup.h"

#include <linux/futex.h>
#include <stdio.h>
#include <sys/mman.h>

/* The values of a lock's word. */
enum { FREE, HELD, AWAITED };

static const FILE *standard_streams[3];

/* Their locks have no symbols, but they have. */
static const void *stream_locked_by(const void *lock)
{
    for (size_t i = 0; i < COUNT_OF(standard_streams); i++)
        if (standard_streams[i] && standard_streams[i]->_lock == lock)
            return standard_streams[i];
    return NULL;
}

static void wait_for_lock(int *lock)
{
    struct blocking blocking = {.lock = lock,
                                .kind = local.serving ? HL_LOCK_ARENA : HL_LOCK_LIBC,
                                .named_after = stream_locked_by(lock)};
    bool recorded = blocking_begin(&blocking, HOOK_FRAME());
    while (EXCHANGE(*lock, AWAITED) != FREE)
        SYSCALL(futex, lock, FUTEX_WAIT_PRIVATE, AWAITED);
    if (recorded)
        blocking_end(&blocking, BLOCKING_WAITED, HOOK_FRAME());
}

static void wake_waiter(int *lock)
{
    bool is_awaited = generation_has_started() && blocking_is_awaited(lock);
    if (is_awaited)
        blocking_before_wake(lock, HOOK_FRAME());
    SYSCALL(futex, lock, FUTEX_WAKE_PRIVATE, 1);
    if (is_awaited)
        blocking_after_wake(lock, HOOK_FRAME());
    KEEP_FRAME();
}

/* Null unless it has room for a jump. */
static uint8_t *function_named(const char *name)
{
    uint8_t *code = lookup_in_libc(name);
    return code && lookup_entry(module_containing(code), name)->st_size >= ARCH_JUMP_BYTES ? code
                                                                                           : NULL;
}

bool libc_locks_divert(void)
{
    uint8_t *wait = function_named("__lll_lock_wait_private");
    uint8_t *wake = function_named("__lll_lock_wake_private");
    uintptr_t start = page_start(min_u64((uintptr_t)wait, (uintptr_t)wake));
    size_t bytes = max_u64((uintptr_t)wait, (uintptr_t)wake) + ARCH_JUMP_BYTES - start;
    if (!wait || !wake || SYSCALL(mprotect, start, bytes, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return false;
    standard_streams[0] = lookup_in_libc("_IO_2_1_stdin_");
    standard_streams[1] = lookup_in_libc("_IO_2_1_stdout_");
    standard_streams[2] = lookup_in_libc("_IO_2_1_stderr_");
    arch_write_jump(wait, wait_for_lock);
    arch_write_jump(wake, wake_waiter);
    SYSCALL(mprotect, start, bytes, PROT_READ | PROT_EXEC);
    return true;
}
