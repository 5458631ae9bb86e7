/* A thread's nested segments. */
#ifndef RECORD_SEGMENTS_H
#define RECORD_SEGMENTS_H

#include "record/thread.h"

void segment_begin(struct thread *thread, const char *name);
/* Does nothing if none is open. */
void segment_end(struct thread *thread);

#endif
