/* The allocator underneath: where it is, and what it can be asked beyond malloc and free. */
#ifndef RECORD_ALLOCATOR_H
#define RECORD_ALLOCATOR_H

#include "sys/base.h"

#include <link.h>

extern INTERNAL struct allocator {
    const struct link_map *module;
    bool is_glibc;
} allocator;

void allocator_identify(const void *real_malloc);

/* These call into the allocator, so the thread must not be inside it. False if it cannot do that.
 */
bool allocator_measure(uint64_t *used_bytes, uint64_t *held_bytes);
bool allocator_trim(void);

#endif
