/* Runs a program under the recorder, and looks after its capture meanwhile. */
#ifndef RUN_RECORDING_H
#define RUN_RECORDING_H

#include "base/error.h"

#include <heaplock/settings.h>

/* The program gets its settings from our environment, so these must have been read from that. */
struct recording_options {
    const char *path; /* null for heaplock.NAME.PID.hl */
    bool is_pattern;  /* the path: see heaplock/out_pattern.h */
    bool quiet;       /* send the program's output nowhere, and give it no input */
    void (*warn)(const char *format, ...); /* of what cannot wait for the end; may be null */
    struct hl_setting_value settings[HL_SETTINGS];
};

struct recording {
    char *path; /* of the capture; null if there is none. The caller frees it. */
    int status; /* as a shell gives it: 128+N for signal N; 126 or 127 if it did not start */
    struct error warning; /* what went wrong with the capture, if anything, while the program ran */
};

/* With no path. The caller decides what to do about settings that have a problem. */
struct recording_options recording_options_from_environment(void);

/* False if the program was not run; the status then says why. */
bool recording_run(struct recording *recording, char *const *program,
                   const struct recording_options *options, struct error *error);

#endif
