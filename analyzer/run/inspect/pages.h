/* Which of a subject's pages are there, by its pagemap. The kernel reads that a page table at a
 * time, whereas smaps would keep every mmap and brk of the process waiting for a whole mapping. */
#ifndef RUN_INSPECT_PAGES_H
#define RUN_INSPECT_PAGES_H

#include "run/inspect/subject.h"

/* Bits of a page's state. */
#define PAGE_RESIDENT (UINT64_C(1) << 63)
#define PAGE_SWAPPED (UINT64_C(1) << 62)
#define PAGE_OF_FILE (UINT64_C(1) << 61) /* or of shared memory */
#define PAGE_EXCLUSIVE (UINT64_C(1) << 56)

/* An older kernel takes about a millisecond to say that a GiB is empty. */
#define PAGES_LONG_EMPTY_BYTES (UINT64_C(8) << 30)

/* Gets the states of `count` pages from `address` on. Returns whether to go on. */
typedef bool page_visitor(void *context, uint64_t address, uint64_t *states, size_t count);

/* It may leave out pages that are not there. Where the kernel cannot skip those, it gives up after
 * `most_empty_bytes` in a row. False if the process is gone. */
bool pages_visit(const struct subject *subject, struct extent extent, uint64_t most_empty_bytes,
                 page_visitor *visit, void *context);

/* A page that was only ever read is the kernel's zero page: resident, but in no RSS. Clears the
 * states of those, among some that a visitor got. False before Linux 6.7. */
bool pages_drop_zero(const struct subject *subject, struct extent extent, uint64_t *states);

/* The 8 bytes before `bytes` can be read too. They are those before `address` if those were just
 * visited, and else 0. */
typedef void content_visitor(void *context, uint64_t address, const uint8_t *bytes, size_t count);

/* Reads the pages that the process may have written to, in order. */
bool pages_read_written(const struct subject *subject, struct extent extent, bool is_shared,
                        uint64_t most_empty_bytes, content_visitor *visit, void *context);

#endif
