/* Records go into stages in the live file, and full stages are compressed into the trace later.
 * Unless noted, functions need the recorder lock, and fail only if recording has stopped. */
#ifndef STREAM_STREAM_H
#define STREAM_STREAM_H

#include "stream/live_file.h"

/* Creates this image's files. False, with the loss noted in the capture, if it cannot. */
bool stream_open(void);
/* Makes the image visible to readers, once its first records are written. */
void stream_publish(void);

/* Room for a record's fields, or null. Pass the end of what was written to stream_end. */
uint8_t *stream_begin(enum hl_record_tag tag, size_t max_bytes);
void stream_end(uint8_t *end);
uint8_t *stream_add_text(uint8_t *out, const void *bytes, size_t length);

/* A record of numbers, and then a text unless that is null. */
#define FIELDS(...) (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__}))
#define NO_FIELDS NULL, 0
bool stream_put(enum hl_record_tag tag, const uint64_t *fields, size_t count, const char *text);
/* The same for a definition. Returns its id, or 0. */
uint32_t stream_define(enum hl_id_space space, enum hl_record_tag tag, const uint64_t *fields,
                       size_t count, const char *text);
/* For definitions made with stream_begin: take their ids after stream_end. Returns the first. */
uint32_t stream_take_ids(enum hl_id_space space, uint32_t count);
uint32_t stream_next_id(enum hl_id_space space);

/* Ends the current stage if it is old, so that a slow program's records reach the trace too. */
void stream_close_stale_stage(uint64_t now_ns);
/* How many full stages await compression. Needs no lock. */
uint32_t stream_backlog(void);
/* Takes one short step towards making chunks of those: `record` compresses them if it is there and
 * keeps up. True if there may be another step to take at once. Call it without the lock. */
bool stream_compress_some(void);
/* Compresses everything and cuts the files to their length. Records may still follow. */
void stream_settle(void);
/* Before the files' paths go out of reach: makes room for a long run. */
void stream_reserve_ahead(void);

#endif
