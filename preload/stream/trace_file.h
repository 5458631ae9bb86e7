/* This image's trace file. One thread at a time may use it; stream.c sees to that. */
#ifndef STREAM_TRACE_FILE_H
#define STREAM_TRACE_FILE_H

#include "stream/live_file.h"

/* Gives 0 or an errno. */
int trace_file_create(const char *path, uint32_t serial, uint32_t pid);
/* Compresses a stage into a chunk. False if recording has stopped. */
bool trace_file_append(const struct hl_stage *stage);
/* Leaves `spare_bytes` past the last chunk. */
void trace_file_set_spare(uint64_t spare_bytes);

#endif
