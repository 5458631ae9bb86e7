/* What follows from a lock's kind. Each function takes any number, since a later recorder may know
 * more kinds. */
#ifndef MODEL_LOCK_KIND_H
#define MODEL_LOCK_KIND_H

#include <heaplock/format/trace.h>
#include <stdbool.h>

static inline const char *lock_kind_name(enum hl_lock_kind kind)
{
    static const char *const names[HL_LOCK_KINDS] = {
        [HL_LOCK_MUTEX] = "mutex",     [HL_LOCK_RWLOCK] = "rwlock",
        [HL_LOCK_FUTEX] = "futex",     [HL_LOCK_SEMAPHORE] = "semaphore",
        [HL_LOCK_BARRIER] = "barrier", [HL_LOCK_SPIN] = "spinlock",
        [HL_LOCK_OPENMP] = "openmp",   [HL_LOCK_CRITICAL] = "openmp",
        [HL_LOCK_ARENA] = "libc",      [HL_LOCK_LIBC] = "libc",
        [HL_LOCK_RUNTIME] = "runtime"};
    return kind < HL_LOCK_KINDS ? names[kind] : "other";
}

static inline bool lock_kind_is_wait_only(enum hl_lock_kind kind)
{
    return kind > HL_LOCK_RWLOCK && kind < HL_LOCK_KINDS;
}

/* For locks of two kinds under one name: the mutex is the kind that says least. */
static inline enum hl_lock_kind lock_kind_of_both(enum hl_lock_kind a, enum hl_lock_kind b)
{
    return a == HL_LOCK_MUTEX ? b : a;
}

#endif
