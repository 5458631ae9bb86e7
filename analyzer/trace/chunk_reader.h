/* Finds and inflates the chunks of a trace file. It reads with pread, never through a mapping,
 * since sealing shortens files that others may be reading. */
#ifndef TRACE_CHUNK_READER_H
#define TRACE_CHUNK_READER_H

#include "base/error.h"
#include "trace/bytes.h"

struct chunk_cursor {
    int descriptor;
    uint64_t offset, end; /* what is left to read; after chunk_next, `offset` is the chunk's end */
    struct hl_chunk_header header;
    bool skipped; /* bytes that are no whole chunk have been passed over */
};

/* Moves to the next sound header whose chunk is all there and within HL_MAX_CHUNK_BYTES. */
bool chunk_next(struct chunk_cursor *chunk);

/* Holds one inflated chunk. */
struct chunk_buffers *chunk_buffers_create(void);
void chunk_buffers_free(struct chunk_buffers *buffers);
/* False if the chunk is damaged. `records` lasts until the buffers are next used. */
bool chunk_load(const struct chunk_cursor *chunk, struct chunk_buffers *buffers,
                struct cursor *records);

/* Both kinds of header end in the CRC-32 of the bytes before it. */
uint32_t header_crc(const void *header, size_t header_bytes);
bool file_header_is_sound(const struct hl_file_header *header);
/* False, with advice to upgrade, if the header names a format that is newer than ours. */
bool file_header_check_version(const struct hl_file_header *header, struct error *error);
bool format_check_version(uint32_t version, struct error *error);

#endif
