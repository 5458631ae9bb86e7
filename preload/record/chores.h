/* Work that waits for a moment when it does the target no harm. */
#ifndef RECORD_CHORES_H
#define RECORD_CHORES_H

#include "record/thread.h"

/* For ATTEND_TRIM. Only from a heap event, when the thread is known to be outside the allocator. */
void chores_trim(struct thread *thread);
/* For ATTEND_UPKEEP: writes, compresses and measures. That waits for an event at which the thread
 * holds no lock, unless none has come for long. */
void chores_keep_up(struct thread *thread);
void chores_compress(void);

#endif
