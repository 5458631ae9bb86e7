/* Whether an image still runs, by the signs in heaplock/format/presence.h. */
#ifndef TRACE_LIVENESS_H
#define TRACE_LIVENESS_H

#include "base/proc.h"
#include "heaplock/format/live.h"

enum image_state {
    IMAGE_STARTING, /* it has written nothing yet, and may have died doing so */
    IMAGE_ALIVE,
    IMAGE_IN_DOUBT, /* it may be alive, so its files must be left as they are */
    IMAGE_ENDED,
};

/* Whether anyone holds a shared flock on the file. */
bool file_is_held(int descriptor);
/* Reads the header of an open live file; zeroed if the file is too short. `pid` is from its name.
 */
enum image_state live_file_state(int live, uint32_t pid, struct hl_live_header *header);
/* Whether the image may yet write to it. */
bool live_file_is_in_use(int live, uint32_t pid);
/* False if the image ran on another kernel, whose pids mean nothing here. */
bool live_header_is_local(const struct hl_live_header *header);
/* The process of the image with this header and pid. */
struct process_id live_header_process(const struct hl_live_header *header, uint32_t pid);

#endif
