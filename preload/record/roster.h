/* The image's threads. The state of one that has ended goes to the next new one. */
#ifndef RECORD_ROSTER_H
#define RECORD_ROSTER_H

#include "record/thread.h"

/* Once, before the program has threads. */
void roster_init(void);

/* Whether a thread that has a state gets to say that it is ending. */
bool roster_sees_endings(void);

/* A state for the calling thread, or for its signal handlers. Null on failure. */
struct thread *roster_add(void);
struct thread *roster_add_handler(struct thread *outer);

/* A state for a thread that is about to be created, or null. Threads
 * that start together then hardly need the recorder's lock, and so do not queue for it. */
struct thread *roster_reserve(void);
void roster_give_back(struct thread *reserved);
/* Sets the state for the calling thread's roster_add to use. Returns the last, if it is unused. */
struct thread *roster_offer(struct thread *reserved);

/* Records the calling thread's name if it has changed, and that needs no waiting. */
void roster_check_name(struct thread *thread);
void roster_rename(struct thread *caller, pthread_t handle, const char *name);

#endif
