/* What a live file adds to its trace, copied by the protocol in heaplock/format/live.h. */
#ifndef TRACE_LIVE_TAIL_H
#define TRACE_LIVE_TAIL_H

#include "heaplock/format/live.h"
#include "trace/chunk_reader.h"

struct live_tail {
    uint64_t trace_end;  /* bytes of the trace file that come before it */
    uint64_t position;   /* of its records */
    byte_buffer records; /* the stages, the tables as COUNTS, and SUMMARY */
    bool damaged;        /* part of the live file made no sense */
};

bool live_header_is_sound(const struct hl_live_header *header);

/* The live file's header must be sound. `digest` is -1 if the trace has none, and folds must be
 * held off since it was opened. Never null. */
struct live_tail *live_tail_read(int live, int trace, int digest, bool alive,
                                 struct chunk_buffers *buffers);
void live_tail_free(struct live_tail *tail);

#endif
