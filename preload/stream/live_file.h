/* This image's live file: its header, and the areas that stages and tables live in. */
#ifndef STREAM_LIVE_FILE_H
#define STREAM_LIVE_FILE_H

#include "stream/mapped_file.h"

#include "heaplock/format/live.h"

/* Null if this image is not recorded. */
extern INTERNAL struct hl_live_header *live_header;

/* All three need the recorder lock. The first gives 0 or an errno, and without a path it
 * takes the given file. */
int live_file_create(const char *path, uint32_t serial);
/* A zeroed area with disk space for its first `reserved_bytes`. Null if recording has stopped. */
void *live_file_add_area(enum hl_area_type type, uint32_t bytes, uint32_t reserved_bytes);
/* Leaves `spare_bytes` past the last area. */
void live_file_set_spare(uint64_t spare_bytes);

/* Stops recording for good. Any thread. */
void recording_fail(enum hl_failure failure, int error);
/* The same, for an errno from mapped_file.h. */
void recording_fail_with(int error);

static inline bool recording_has_failed(void)
{
    return !live_header || LOAD(live_header->summary.failure);
}

static inline void recording_count_loss(enum hl_loss loss)
{
    if (live_header)
        ADD(live_header->summary.losses[loss], 1);
}

#endif
