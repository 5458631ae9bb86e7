/* Runs a program under the recorder, and looks after its capture meanwhile. */
#ifndef LIVE_RECORDING_H
#define LIVE_RECORDING_H

#include "base/error.h"
#include "base/text.h"

#include <stdint.h>

enum { RECORDING_INTERVAL_NS = 100000000 }; /* unless HEAPLOCK_INTERVAL says otherwise */

struct recording_options {
    const char *path; /* null for heaplock.NAME.PID.hl */
    const char *name; /* null for the program's */
    bool force, paused;
    bool quiet; /* send the program's output nowhere, and give it no input */
    uint64_t interval_ns, delay_ns, duration_ns;
    text_list variables; /* further NAME=VALUE entries for its environment */
};

struct recording {
    char *path; /* of the capture; null if there is none. The caller frees it. */
    int status; /* as a shell gives it: 128+N for signal N; 126 or 127 if it did not start */
    struct error warning; /* what went wrong with the capture, if anything, while the program ran */
};

/* False if the program was not run; the status then says why. */
bool recording_run(struct recording *recording, char *const *program,
                   const struct recording_options *options, struct error *error);

#endif
