/* What happens when a thread with an armed tripwire allocates, or waits for a lock. */
#ifndef RECORD_TRIPWIRE_H
#define RECORD_TRIPWIRE_H

#include "record/thread.h"

/* `key` has the context and node. In abort mode these do not return. */
void tripwire_on_allocation(struct thread *thread, uint64_t key, uint64_t bytes, hook_frame frame);
void tripwire_on_wait(struct thread *thread, uint64_t key, hook_frame frame);

#endif
