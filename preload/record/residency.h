/* How much of the heap is resident, and how much of the recorder's own memory. The allocator is not
 * asked, since its statistics calls can stop every thread for as long as its free lists are long.
 * The heap is wherever the shadow map has had blocks, and the kernel says which pages are there. */
#ifndef RECORD_RESIDENCY_H
#define RECORD_RESIDENCY_H

#include "sys/base.h"

struct residency {
    uint64_t heap_bytes; /* 0 if it cannot be told */
    uint64_t live_bytes; /* the part of that in live blocks */
    uint64_t own_bytes;
};

/* What one thread has allocated while paused. Such blocks would look like free memory. */
struct unrecorded {
    uint64_t bytes;
    int64_t blocks; /* less those it has freed */
};

/* A larger block is not taken for part of the heap unless it is recorded. */
enum { RESIDENCY_CELL_BYTES = 64 * KIB };

void residency_publish(struct unrecorded *unrecorded);
/* In a forked child, before its image starts: its parent's blocks are unrecorded too. */
void residency_inherit(void);
/* For an attached image, which knows nothing of the blocks from before. */
void residency_miss_all(void);

/* Goes on from where it last stopped, until done or past the deadline. True if it is done.
 * One thread at a time may call these two. */
bool residency_measure(uint64_t deadline_ns, struct residency *found);
void residency_restart(void);

#endif
