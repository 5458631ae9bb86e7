#include "trace/events.h"

#include "base/file_io.h"
#include "trace/chunk_reader.h"
#include "trace/chunk_writer.h"
#include "trace/codec.h"
#include "trace/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

struct events_file {
    char *path;
    int descriptor;
    uint64_t end, position; /* as of our last append */
    struct chunk_writer writer;
    bool locked;
};

struct events_file *events_open(const char *capture_path, struct error *error)
{
    struct events_file *file = xcalloc(1, sizeof *file);
    file->path = xasprintf("%s/" HL_EVENTS_FILE, capture_path);
    file->descriptor = folder_open_file(AT_FDCWD, file->path, O_RDWR | O_CREAT);
    if (file->descriptor >= 0)
        return file;
    error_set(error, "cannot write %s: %s", file->path, strerror(errno));
    events_close(file);
    return NULL;
}

void events_lock(struct events_file *file)
{
    TEMP_FAILURE_RETRY(flock(file->descriptor, LOCK_EX));
    file->locked = true;
}

void events_close(struct events_file *file)
{
    if (!file)
        return;
    close_if_open(file->descriptor);
    chunk_writer_free(&file->writer);
    free(file->path);
    free(file);
}

/* Follows what others have appended. */
static void catch_up(struct events_file *file)
{
    struct chunk_cursor chunk = {.descriptor = file->descriptor,
                                 .offset = file->end ? file->end : sizeof(struct hl_file_header),
                                 .end = file_size(file->descriptor)};
    while (chunk_next(&chunk))
        file->position = chunk.header.position + chunk.header.raw_bytes;
    file->end = chunk.end;
}

static bool append_locked(struct events_file *file, const byte_buffer *records)
{
    struct chunk_writer *writer = &file->writer;
    catch_up(file);
    writer->out.count = 0;
    writer->position = file->position;
    if (file->end == 0)
        chunk_put_file_header(writer, HL_FILE_EVENTS, 0, 0);
    chunk_put_records(writer, records);
    if (!write_at(file->descriptor, writer->out.items, writer->out.count, file->end)) {
        int cause = errno;
        (void)!ftruncate(file->descriptor, (off_t)file->end);
        errno = cause;
        return false;
    }
    file->end += writer->out.count;
    file->position = writer->position;
    return true;
}

uint64_t events_append_encoded(struct events_file *file, const byte_buffer *records,
                               struct error *error)
{
    if (!file->locked)
        TEMP_FAILURE_RETRY(flock(file->descriptor, LOCK_EX));
    bool appended = append_locked(file, records) ||
                    error_set(error, "cannot write %s: %s", file->path, strerror(errno));
    if (!file->locked)
        flock(file->descriptor, LOCK_UN);
    return appended ? file->writer.out.count : 0;
}

bool events_append(struct events_file *file, const struct record *records, size_t count,
                   struct error *error)
{
    byte_buffer encoded = {0};
    for (size_t i = 0; i < count; i++)
        record_encode(&encoded, &records[i]);
    bool appended = events_append_encoded(file, &encoded, error) || !count;
    vec_free(&encoded);
    return appended;
}
