/* The system call that a thread is asleep in, which /proc tells without stopping it. */
#ifndef RUN_SAMPLE_BLOCKING_CALL_H
#define RUN_SAMPLE_BLOCKING_CALL_H

#include <stdbool.h>
#include <stdint.h>

enum { CALL_ARGUMENTS = 6 };

struct blocking_call {
    long number; /* -1 in a page fault, or when stopped */
    uint64_t arguments[CALL_ARGUMENTS], sp, pc;
};

enum thread_state { THREAD_RUNS_OR_IS_GONE, THREAD_IS_BLOCKED, THREAD_IS_HIDDEN };

/* `folder` is the thread's in /proc. */
enum thread_state blocking_call_read(const char *folder, struct blocking_call *call);
/* After its stack has been read, which may otherwise have been a mixture of two. */
bool blocking_call_goes_on(const char *folder, const struct blocking_call *call);

#endif
