/* What is known of the frames in which runtimes block. A futex, semaphore or condition variable
 * does not say whether it stands for a lock, but the function that waits on it does. */
#ifndef MODEL_RUNTIME_FRAMES_H
#define MODEL_RUNTIME_FRAMES_H

#include <stdbool.h>

enum frame_meaning {
    MEANS_NOTHING, /* it is on the way to a frame that may */
    MEANS_LOCK,
    MEANS_IDLE,
    MEANS_OTHER,
    MEANS_THREAD_ENDS, /* of a frame that wakes: whoever waited was joining this thread */
};

enum {
    FRAME_YIELDS = 1 << 0, /* a frame further out that does not yield knows better */
    FRAME_IS_CALLER =
        1 << 1, /* no mere wrapper: it can be a site, and speaks for its module alone */
    FRAME_ON_CONDITION = 1 << 2, /* it says nothing of other kinds of wait; likewise the next */
    FRAME_ON_FUTEX = 1 << 3,
    FRAME_IF_ALONE = 1 << 4, /* holds only on a stack of nothing but the runtime's own frames */
    /* The thread sleeps on something of its own, so the lock is named NAME@CALLER. */
    FRAME_NAMES_BY_CALLER = 1 << 5,
};

struct runtime_frame {
    const char *pattern; /* for the name without template arguments */
    enum frame_meaning meaning;
    unsigned traits;
    const char *lock_name; /* null to go by the address */
};

/* Null if the function is not in the table. */
const struct runtime_frame *runtime_frame_find(const char *function);

#endif
