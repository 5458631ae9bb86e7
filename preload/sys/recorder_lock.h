/* The one lock over the recorder's shared tables and its stream. Events that see nothing new never
 * take it. A thread may take it again while holding it, but not from a signal handler. */
#ifndef SYS_RECORDER_LOCK_H
#define SYS_RECORDER_LOCK_H

#include "sys/base.h"

/* False if its holder makes no progress, as when a garbage collector has stopped that thread. The
 * caller then drops its event rather than hang the target. */
bool recorder_lock(void);
/* For work that can be left for later. */
bool recorder_try_lock(void);
void recorder_unlock(void);
bool recorder_lock_is_mine(void);

/* `note` is told of each wait, on the thread that waited. */
void recorder_lock_on_wait(void (*note)(uint64_t wait_ns));
/* Tells it of a wait for any other lock of the recorder's. */
void recorder_note_wait(uint64_t start_ns);
/* Among many threads, a holder can go long without a CPU and yet not be stopped. */
void recorder_lock_count_threads(uint32_t threads);

/* From now on, signals wait while the lock is held. That costs two system calls, so it starts only
 * once a handler has been seen to allocate or lock. */
void recorder_lock_defer_signals(void);
/* For a thread that left the recorder by longjmp, and for a forked child. */
void recorder_lock_abandon(void);

#endif
