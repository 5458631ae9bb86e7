/* Turns the threads' states in a live file into OPEN_WAIT and HELD records. */
#ifndef TRACE_LIVE_WAITS_H
#define TRACE_LIVE_WAITS_H

#include "heaplock/format/live.h"
#include "trace/bytes.h"

struct state_copy {
    uint64_t offset; /* of its area */
    struct hl_thread_state state;
};

typedef VEC(struct state_copy) state_copies;

/* Reads the file again, to leave out the waits that have ended since they were copied. */
void live_waits_append(byte_buffer *out, const state_copies *copies, int live,
                       const struct hl_live_header *header, bool alive);

#endif
