/* One trace file of a capture, loose or packed, as a series of inflated chunks. */
#ifndef TRACE_SOURCE_H
#define TRACE_SOURCE_H

#include "trace/capture.h"
#include "trace/chunk_reader.h"
#include "trace/folder.h"

struct source_file {
    struct capture *capture;
    struct trace_source *source;
    struct capture_image *image; /* null for the other kinds */
    enum hl_file_kind kind;
    struct file_name name, digest_name;
    int descriptor;       /* -1 if there is nothing to read */
    int digest;           /* -1 if there is none, as in a packed capture */
    uint64_t stop_offset; /* set it to read only the chunks before this one */
    char damage[200];     /* the first found, as a phrase; empty if none */
};

/* The first opening fixes how much of the file is read. Pass an image only for HL_FILE_IMAGE.
 * False if the file exists but cannot be opened, or has a newer format. */
bool source_open(struct source_file *file, struct capture *capture, enum hl_file_kind kind,
                 struct capture_image *image, struct error *error);
void source_close(struct source_file *file);

/* Before the first chunk of the digest, and of what follows that in the trace. */
struct chunk_cursor source_digest_chunks(const struct source_file *file);
struct chunk_cursor source_trace_chunks(const struct source_file *file);

/* `lost_bytes` raw bytes are missing before these records. Returns false to stop reading. */
typedef bool chunk_visitor(void *context, struct cursor records, uint64_t lost_bytes);

/* Visits the sound chunks in order, the digest's first, and then what the live file added. */
void source_each_chunk(struct source_file *file, chunk_visitor *visit, void *context);

void source_note_damage(struct source_file *file, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
