/* Appends to a capture's events file. Any number of processes may do so at once. */
#ifndef TRACE_EVENTS_H
#define TRACE_EVENTS_H

#include "base/error.h"
#include "trace/bytes.h"

struct events_file;

/* Creates the file if need be. Null on failure. */
struct events_file *events_open(const char *capture_path, struct error *error);
/* Appends records: all, or on failure none. Each call costs about 45
 * bytes beyond its records, so batch them. Texts are cut to HL_MAX_TEXT_BYTES. */
bool events_append(struct events_file *file, const struct record *records, size_t count,
                   struct error *error);
/* The same for records that are encoded already. Returns the bytes that they took, or 0. */
uint64_t events_append_encoded(struct events_file *file, const byte_buffer *records,
                               struct error *error);
/* Keeps other appenders out until it is closed. */
void events_lock(struct events_file *file);
void events_close(struct events_file *file);

#endif
