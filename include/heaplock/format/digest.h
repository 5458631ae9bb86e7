/* A digest, PID.SERIAL.digest or events.digest, stands for the start of the trace of the same name.
 * It has that part's definitions and totals, with its time merged into longer intervals.
 *
 * It is a header, an HL_CHUNK_DIGEST, and chunks of records whose positions lead up to that of the
 * trace's chunk at `trace_offset`. So the two read as one trace, and are packed as one. The trace's
 * bytes before that offset mean nothing, and all but its first block may be a hole.
 *
 * Readers hold a shared flock on the capture's folder. A digest is put in place under an exclusive
 * one, and only after that is the hole made. */
#ifndef HEAPLOCK_FORMAT_DIGEST_H
#define HEAPLOCK_FORMAT_DIGEST_H

#include "trace.h"

#define HL_DIGEST_SUFFIX ".digest"
#define HL_EVENTS_DIGEST_FILE "events.digest"

enum { HL_FOLD_BLOCK_BYTES = 4096 };

struct hl_digest_header {
    struct hl_file_header file; /* of kind HL_FILE_DIGEST */
    uint64_t trace_offset;
    uint32_t reserved;
    uint32_t crc; /* CRC-32 of the fields above */
};

#endif
