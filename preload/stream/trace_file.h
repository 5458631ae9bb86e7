/* This image's trace file. One thread at a time may use it; stream.c sees to that. */
#ifndef STREAM_TRACE_FILE_H
#define STREAM_TRACE_FILE_H

#include "stream/live_file.h"

/* Gives 0 or an errno. */
int trace_file_create(const char *path, uint32_t serial, uint32_t pid);
/* Makes a chunk of a stage whose zlib stream is at hand. False if recording has stopped. */
bool trace_file_append(const struct hl_stage *stage, const void *payload, uint32_t stored_bytes);
/* Compresses a stage's next piece. It must be given the same stage until it is a chunk, and says
 * true then. */
bool trace_file_compress(const struct hl_stage *stage, size_t most_bytes);
/* Leaves `spare_bytes` past the last chunk, which must cover any that is half made. */
void trace_file_set_spare(uint64_t spare_bytes);

#endif
