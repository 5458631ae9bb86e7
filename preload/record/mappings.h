/* Counts what mmap, mremap, munmap and sbrk have done. */
#ifndef RECORD_MAPPINGS_H
#define RECORD_MAPPINGS_H

#include "record/thread.h"

/* One successful call. Either range may be empty. */
struct remapping {
    /* From ranges_next_serial, before the call. By now another thread may have mapped the old
     * addresses again, and that mapping has to stay. */
    uint64_t serial;
    uintptr_t old_start, old_end;
    uintptr_t start, end; /* replaces whatever was there */
};

void mappings_count(const struct remapping *change, hook_frame frame);

#endif
