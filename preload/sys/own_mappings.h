/* The list of the recorder's own mappings, which are left out of RSS and hold none of the program's
 * pointers. Any thread. */
#ifndef SYS_OWN_MAPPINGS_H
#define SYS_OWN_MAPPINGS_H

#include "sys/base.h"

#include "heaplock/format/layout.h"

extern INTERNAL struct hl_own_table own_mappings;

/* As an image starts: a forked child has none of its parent's. */
void own_mappings_clear(void);
/* Unmaps them all, but for the one that has this address. */
void own_mappings_release(const void *kept);
void own_mappings_add(uintptr_t start, size_t bytes);
/* Before the unmapping. Does nothing unless one starts there. */
void own_mappings_remove(uintptr_t start);
/* Its time grows with their size. A file's pages count if they are cached. */
uint64_t own_mappings_resident_bytes(void);

#endif
