/* Lays out trace files in memory. */
#ifndef TRACE_CHUNK_WRITER_H
#define TRACE_CHUNK_WRITER_H

#include "trace/bytes.h"

/* A zeroed one is ready. Reuse it: setting up the compressor costs more than a small chunk. */
struct chunk_writer {
    byte_buffer out;   /* the caller writes these bytes away, and may empty it */
    uint64_t position; /* of the next chunk */
    int level;         /* libdeflate's, fixed by the first chunk; 0 for the fastest */
    struct libdeflate_compressor *deflater;
};

/* Also sets the position to 0. */
void chunk_put_file_header(struct chunk_writer *writer, enum hl_file_kind kind, uint32_t serial,
                           uint32_t pid);
/* Puts whole records, in as many chunks as they need. */
void chunk_put_records(struct chunk_writer *writer, const byte_buffer *records);
/* Puts only a chunk's zlib stream, for someone else to give it a header. */
void chunk_put_payload(struct chunk_writer *writer, const uint8_t *raw, size_t count);
void chunk_put_end(struct chunk_writer *writer);
void chunk_put_digest(struct chunk_writer *writer);
void chunk_put_member(struct chunk_writer *writer, uint64_t member_bytes);
void chunk_writer_free(struct chunk_writer *writer);

#endif
