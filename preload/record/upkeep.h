/* Work that waits for a moment when it does the target no harm. */
#ifndef RECORD_UPKEEP_H
#define RECORD_UPKEEP_H

#include "record/thread.h"

/* For ATTEND_TRIM. Only from a heap event, when the thread is known to be outside the allocator. */
void upkeep_trim(struct thread *thread);
/* For ATTEND_UPKEEP: writes, compresses and measures. That waits for an event at which the thread
 * holds no lock, unless none has come for long. Each call does one short piece, and the flag stays
 * set until none is left. */
void upkeep_run(struct thread *thread);
/* One piece of the compressing. True if another may follow at once. */
bool upkeep_compress(void);

#endif
