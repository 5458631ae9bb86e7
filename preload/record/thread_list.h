/* The image's threads. The state of one that has ended goes to the next new one. */
#ifndef RECORD_THREAD_LIST_H
#define RECORD_THREAD_LIST_H

#include "record/thread.h"

/* Once, before the program has threads. */
void thread_list_init(void);

/* Whether a thread that has a state gets to say that it is ending. */
bool thread_list_sees_endings(void);

/* A state for the calling thread, or for its signal handlers. Null on failure. */
struct thread *thread_list_add(void);
struct thread *thread_list_add_handler(struct thread *outer);

/* A state for a thread that is about to be created, or null. Threads
 * that start together then hardly need the recorder's lock, and so do not queue for it. */
struct thread *thread_list_reserve(void);
void thread_list_give_back(struct thread *reserved);
/* Sets the state for the calling thread's thread_list_add to use. Returns the last, if it is
 * unused. */
struct thread *thread_list_offer(struct thread *reserved);

/* For a closed image: the id of a thread that is still inside the recorder, or 0. `jumped_tid` is
 * known to have left it. */
uint32_t thread_list_find_busy(uint32_t jumped_tid);

/* Records the calling thread's name if it has changed, and that needs no waiting. */
void thread_list_check_name(struct thread *thread);
void thread_list_rename(struct thread *caller, pthread_t handle, const char *name);

#endif
