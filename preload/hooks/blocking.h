/* The shapes that hooks for wait-only locks share. Both are for the body of a function that the
 * program has called, or that a hook has jumped to. */
#ifndef HOOKS_BLOCKING_H
#define HOOKS_BLOCKING_H

#include "hooks/hook.h"
#include "record/blocking.h"

/* Makes a call that is known to wait. The other arguments are fields of struct blocking. */
#define WAIT_IN(call, ...)                                                                         \
    do {                                                                                           \
        struct blocking blocking = {__VA_ARGS__};                                                  \
        bool recorded = blocking_begin(&blocking, HOOK_FRAME());                                   \
        call;                                                                                      \
        if (recorded)                                                                              \
            blocking_end(&blocking, BLOCKING_WAITED, HOOK_FRAME());                                \
    } while (0)

/* Makes a call that lets a waiter go. */
#define WAKE_BY(call, lock)                                                                        \
    do {                                                                                           \
        blocking_before_wake(lock, HOOK_FRAME());                                                  \
        call;                                                                                      \
        blocking_after_wake(lock, HOOK_FRAME());                                                   \
        KEEP_FRAME();                                                                              \
    } while (0)

#endif
