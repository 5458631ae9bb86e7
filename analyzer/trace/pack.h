/* The packed form of a capture; see heaplock/format/pack.h. */
#ifndef TRACE_PACK_H
#define TRACE_PACK_H

#include "trace/bytes.h"
#include "trace/capture.h"

#include <stdio.h>

/* Writes the capture with `symbols_file`, a whole one, in place of its own. Images still alive are
 * sealed in the copy as they stand. Every image and the events must have been read, which finds the
 * losses that a copy would no longer show. The caller checks `out` for write errors. Most callers
 * want capture_pack in symbols/store.h. */
bool pack_write(struct capture *capture, const byte_buffer *symbols_file, FILE *out,
                struct error *error);

/* For capture_open: fills in a capture whose descriptor is a regular file. */
bool pack_read_index(struct capture *capture, struct error *error);

#endif
