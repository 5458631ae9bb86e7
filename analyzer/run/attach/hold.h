/* Finds a thread at a safe point, and holds it while it does some work. */
#ifndef RUN_ATTACH_HOLD_H
#define RUN_ATTACH_HOLD_H

#include "run/attach/call.h"

struct work {
    enum work_outcome (*run)(struct caller *caller, void *context, struct error *error);
    void *context;
    uint64_t patience_ns;
    bool may_be_cancelled; /* by SIGINT or SIGTERM */
    uint64_t held_ns;      /* the longest hold; set by hold_for_work */
};

/* False, with the cause and the cure, unless the work was done. */
bool hold_for_work(struct running_process *process, struct work *work, struct error *error);

#endif
