/* Just enough of the protocol buffer encoding to write a gzipped message field by field. */
#ifndef EXPORT_PROTOBUF_H
#define EXPORT_PROTOBUF_H

#include "trace/bytes.h"

#include <stdio.h>
#include <zlib.h>

void protobuf_put_number(byte_buffer *message, unsigned field, uint64_t value);
void protobuf_put_text(byte_buffer *message, unsigned field, const char *text);
/* Adds an inner message or a packed list, and empties `inner` for its next use. */
void protobuf_put_inner(byte_buffer *message, unsigned field, byte_buffer *inner);

struct protobuf_file {
    byte_buffer message; /* fields not yet compressed */
    FILE *file;
    z_stream gzip;
};

/* Write errors are left on the stream. */
void protobuf_file_open(struct protobuf_file *out, FILE *file);
/* Call between fields, to keep `message` short. */
void protobuf_file_drain(struct protobuf_file *out);
void protobuf_file_close(struct protobuf_file *out);

#endif
