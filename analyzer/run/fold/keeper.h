/* For --keep: runs `heaplock fold --follow` beside a recording. It is a process of its own, so that
 * it can be ended at once, and can outlive `record` along with a daemon. */
#ifndef RUN_FOLD_KEEPER_H
#define RUN_FOLD_KEEPER_H

#include "run/recording.h"

#include <sys/types.h>

/* Returns its pid, or 0 without the option or after a warning. */
pid_t keeper_start(const char *capture_path, const struct recording_options *options);
/* Takes 0. False if there was none, or it had given up. */
bool keeper_stop(pid_t keeper, const char *capture_path, const struct recording_options *options);
/* Once `record` has let go of the capture: leaves a keeper for the processes that still run. */
void keeper_leave_behind(const char *capture_path, const struct recording_options *options);

#endif
