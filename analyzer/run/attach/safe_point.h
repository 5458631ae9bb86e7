/* Where a thread of a running process is, judged by its stack. */
#ifndef RUN_ATTACH_SAFE_POINT_H
#define RUN_ATTACH_SAFE_POINT_H

#include "run/attach/process.h"
#include "run/sample/blocking_call.h"

/* How a call in which a thread sleeps takes an interruption. */
enum interruption {
    INTERRUPTION_HARMS, /* or the call may be made under one of libc's locks */
    INTERRUPTION_RESTARTS_TIMEOUT,
    INTERRUPTION_IS_UNSEEN,
};

enum interruption interruption_of(const struct blocking_call *call);
bool is_mutex_wait(const struct blocking_call *call);

/* Whether a thread with these registers could call dlopen and malloc. `call` is null unless it is
 * in an idle one. */
bool is_safe_point(struct running_process *process, uint32_t tid, const struct registers *registers,
                   const struct blocking_call *call);

/* For a recorder that has been stopped. Waits until no thread can be left inside it, as far as that
 * shows from outside. False if the deadline comes first. */
bool await_threads_outside(struct running_process *process, uint64_t deadline_ns);

/* Whether the thread that knows itself by this id sleeps with no frame of the recorder's at all. */
bool sleeps_clear_of_recorder(struct running_process *process, uint32_t own_tid);

struct registers registers_of_call(const struct blocking_call *call);

#endif
