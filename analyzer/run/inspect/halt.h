/* Stops all of a subject's threads with ptrace, and lets them go on as if nothing had happened. */
#ifndef RUN_INSPECT_HALT_H
#define RUN_INSPECT_HALT_H

#include "run/inspect/cpu.h"
#include "run/inspect/subject.h"

#include <sys/types.h>

struct halted_thread {
    pid_t pid;                           /* 0 if it is not ours to let go */
    int signal;                          /* that it was about to take */
    uint64_t live_stack, thread_pointer; /* the first is the lowest address in use; 0 if it ended */
    struct cpu_state state;
    VEC(uint64_t) registers; /* the general ones, and then the vectors; none if it ended */
    struct transfer *cut;    /* null unless the stop cut its system call short */
};

struct halt {
    VEC(struct halted_thread) threads;
};

/* Call halt_end whatever it gives. With `at_exit`, the thread that is exiting has stopped itself.
 */
enum hl_check_outcome halt_begin(struct halt *halt, const struct subject *subject, bool at_exit);
/* The same for one thread, with signals blocked. It has no entry if it has ended. */
enum hl_check_outcome halt_one(struct halt *halt, const struct subject *subject,
                               const struct thread_place *thread);
/* For a process that is exiting. Threads that woke now would do what they never lived to do
 * unprofiled. So they stay stopped until it is gone, unless it seems to need one of them. */
void halt_await_exit(void);
/* Returns once the calls that were cut short are done, which may be long after the rest go on. */
void halt_end(struct halt *halt);

#endif
