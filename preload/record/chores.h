/* Work that waits for a moment when it does the target no harm. */
#ifndef RECORD_CHORES_H
#define RECORD_CHORES_H

#include "record/thread.h"

/* Only from a heap event, when the thread is known to be outside the allocator. */
void chores_run(struct thread *thread);
/* Waits for an event at which the thread holds no lock. */
void chores_compress(struct thread *thread);

#endif
