/* Gets files into a process that may have another root folder, or another user. */
#ifndef RUN_ATTACH_HANDOVER_H
#define RUN_ATTACH_HANDOVER_H

#include "run/attach/call.h"
#include "run/attach/image_files.h"

/* Whether the process finds the same file there. It may still not be allowed to open it. */
bool handover_path_is_shared(const struct running_process *process, const char *path);

/* Loads the recorder, and sets the process's `entry`. */
enum work_outcome handover_library(struct caller *caller, const char *library, struct error *error);
/* Makes a pair of sockets in the process, with the files waiting on the second. Close both
 * whatever it gives. */
enum work_outcome handover_files(struct caller *caller, const struct image_files *files,
                                 int pair[2], struct error *error);
/* For a descriptor of the process's. Does nothing with -1. */
void handover_close(struct caller *caller, int descriptor);

#endif
