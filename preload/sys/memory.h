/* The recorder's own memory. It is zeroed, never comes from malloc, and is absent in a forked
 * child. Functions that return it give null when there is none. */
#ifndef SYS_MEMORY_H
#define SYS_MEMORY_H

#include "sys/base.h"

/* Any thread. */
void *memory_map(size_t bytes);
void memory_unmap(void *memory, size_t bytes);
/* Unlike the rest, a forked child has this too, and it is not listed in own_mappings.h. */
void *memory_map_plain(size_t bytes);
/* Sets *place if it is null, though other threads may try to at once. Returns it. */
void *memory_map_once(void **place, size_t bytes);
/* Makes fresh pages resident in one step, which is cheaper than a fault for each, and notes them.
 */
void memory_populate(void *memory, size_t bytes);
/* Gives back the pages but keeps the addresses, which then read as zeros. */
void memory_discard(void *memory, size_t bytes);

/* Whole pages that last as long as the image. Most often it needs no system call: mmap can sleep
 * behind a preempted thread, and the caller may hold one of the program's locks. Any thread. */
void *memory_take_pages(size_t bytes);
/* Sets aside addresses for much more of that, once there are enough threads to queue on mmap. */
void memory_expect_crowd(void);
/* Lasts as long as the image, and is aligned to a cache line. Needs the recorder lock. */
void *memory_keep(size_t bytes);

/* An estimate of how much of it is resident, kept by those who touch it. */
void memory_note_resident(int64_t change_bytes);
uint64_t memory_resident_bytes(void);

#endif
