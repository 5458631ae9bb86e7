/* Time that the recorder takes from the program's threads, so that reports can own up to it. */
#ifndef RECORD_DELAYS_H
#define RECORD_DELAYS_H

#include "sys/base.h"

/* Both are for the calling thread. */
void delays_note_wait(uint64_t wait_ns);
void delays_note_work(uint64_t start_ns);
/* Says that it has a lock of the program's besides those in its holds. */
void delays_set_holding(bool holding);

#endif
