/* Records a process that is already running, until it is time to leave it. */
#ifndef RUN_ATTACH_ATTACH_H
#define RUN_ATTACH_ATTACH_H

#include "run/recording.h"

struct attach_options {
    uint32_t pid;
    uint64_t patience_ns; /* for a safe point */
    bool ignores_seccomp;
};

/* False if nothing was recorded. `recording->status` is not set. */
bool attach_run(struct recording *recording, struct attach_options attach,
                const struct recording_options *options, struct error *error);

#endif
