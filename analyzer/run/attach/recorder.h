/* Loads the recorder into a running process, and starts and stops it there. */
#ifndef RUN_ATTACH_RECORDER_H
#define RUN_ATTACH_RECORDER_H

#include "run/attach/image_files.h"
#include "run/attach/process.h"

struct remote_recorder {
    struct running_process *process;
    const char *library;
    uint64_t patience_ns;
    uint64_t held_ns; /* the longest that a thread has been held */
};

/* The control page's ticker must have been taken. */
bool recorder_start(struct remote_recorder *recorder, const struct image_files *files,
                    const struct hl_setting_value *settings, struct error *error);
/* Once the ticker is free again. True if the process no longer has the files mapped. */
bool recorder_remove(struct remote_recorder *recorder, struct error *error);

#endif
