/* The folder of a capture that `record` or `attach` is making. */
#ifndef RUN_NEW_CAPTURE_H
#define RUN_NEW_CAPTURE_H

#include "run/control.h"
#include "symbols/kept_files.h"

#include <sys/types.h>

/* Allocated. */
char *new_capture_default_path(const char *program, pid_t pid);
/* See heaplock/out_pattern.h. Allocated; null if a variable is not set. */
char *new_capture_fill_in(const char *pattern, pid_t pid, struct error *error);
/* Removes an empty folder, and with `force` a finished capture. */
bool new_capture_clear_the_way(const char *path, bool force, struct error *error);
/* On success, call control_close. */
bool new_capture_create(const char *path, struct control *control, struct error *error);
/* Stores its symbols. Sets `warning` if anything has gone wrong with it. */
void new_capture_finish(const struct control *control, const struct kept_files *kept,
                        struct error *warning);

#endif
