/* A thread of `record` that splits its processes' RSS into parts as that changes, keeps their
 * modules' files, and attends to those that are about to exit. For the first of these it takes at
 * most 1% of one CPU, and 2% among hundreds of processes. */
#ifndef RUN_WATCHER_H
#define RUN_WATCHER_H

#include "run/control.h"
#include "symbols/kept_files.h"

/* Null if there can be no thread. The caller must have blocked its signals. */
struct watcher *watcher_start(const struct control *control, uint64_t interval_ns,
                              struct kept_files *kept);
/* Waits for the leak checks that have begun. Takes null. */
void watcher_stop(struct watcher *watcher);

#endif
