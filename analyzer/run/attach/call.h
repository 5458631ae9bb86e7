/* Has a thread that is held call functions of its process. Between calls it is as it was, so it may
 * be let go at any moment, by heaplock's death too. */
#ifndef RUN_ATTACH_CALL_H
#define RUN_ATTACH_CALL_H

#include "run/attach/process.h"
#include "run/attach/stub.h"
#include "run/inspect/halt.h"

struct caller {
    struct running_process *process;
    struct thread_place thread;
    const struct halted_thread *held;
    uint64_t explanation; /* of the last call */

    /* Private. */
    struct stub_call common;
    uint64_t code, free_stack;
};

enum work_outcome {
    WORK_DONE,
    WORK_AGAIN,  /* this thread, or this moment, will not do; nothing has been changed */
    WORK_FAILED, /* with an error */
};

/* The part that needs no thread. */
bool caller_prepare(struct caller *caller, struct running_process *process, struct error *error);
/* Once `thread` and `held` are those of a stopped thread. */
enum work_outcome caller_begin(struct caller *caller, struct error *error);
/* Copies bytes below the thread's frames. Returns their address, or 0 if there is no room. */
uint64_t caller_put(struct caller *caller, const void *bytes, size_t count);

struct remote_call {
    uint64_t function, arguments[STUB_ARGUMENTS];
    uint64_t explain; /* see struct stub_call */
    bool needs_loader_lock;
};

enum work_outcome caller_call(struct caller *caller, struct remote_call call, uint64_t *result,
                              struct error *error);

#endif
