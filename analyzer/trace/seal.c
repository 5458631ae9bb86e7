#include "trace/seal.h"

#include "base/file_io.h"
#include "heaplock/format/digest.h"
#include "trace/chunk_writer.h"
#include "trace/folder.h"
#include "trace/live_tail.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

struct sealer {
    char *path;
    int folder;
    struct chunk_writer writer;
    struct chunk_buffers *buffers;
};

struct sealer *sealer_open(const char *capture_path, struct error *error)
{
    int folder = open(capture_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        error_set(error, "%s: %s", capture_path, strerror(errno));
        return NULL;
    }
    struct sealer *sealer = xcalloc(1, sizeof *sealer);
    *sealer = (struct sealer){
        .path = xstrdup(capture_path), .folder = folder, .buffers = chunk_buffers_create()};
    return sealer;
}

void sealer_close(struct sealer *sealer)
{
    if (!sealer)
        return;
    close(sealer->folder);
    chunk_writer_free(&sealer->writer);
    chunk_buffers_free(sealer->buffers);
    free(sealer->path);
    free(sealer);
}

/* Readers go by the live file while it exists, and that never points at what is written here. */
static bool append_tail(struct sealer *sealer, int trace, const struct live_tail *tail)
{
    if (tail->damaged || tail->trace_end < sizeof(struct hl_file_header) ||
        tail->trace_end > file_size(trace)) {
        errno = EBADMSG;
        return false;
    }
    struct chunk_writer *writer = &sealer->writer;
    writer->out.count = 0;
    writer->position = tail->position;
    chunk_put_records(writer, &tail->records);
    chunk_put_end(writer);
    return write_at(trace, writer->out.items, writer->out.count, tail->trace_end) &&
           ftruncate(trace, (off_t)(tail->trace_end + writer->out.count)) == 0;
}

static bool seal_ended(struct sealer *sealer, uint32_t pid, uint32_t serial, int live)
{
    int trace = folder_open_image(sealer->folder, pid, serial, HL_TRACE_SUFFIX, O_RDWR);
    if (trace < 0)
        return false;
    flock(trace, LOCK_EX); /* against another `record` sealing the same image */
    folder_hold_off_folds(sealer->folder);
    int digest = folder_open_image(sealer->folder, pid, serial, HL_DIGEST_SUFFIX, O_RDONLY);
    struct live_tail *tail = live_tail_read(live, trace, digest, false, sealer->buffers);
    close_if_open(digest);
    flock(sealer->folder, LOCK_UN);
    struct file_name live_name = image_file_name(pid, serial, HL_LIVE_SUFFIX);
    bool sealed = append_tail(sealer, trace, tail) &&
                  (unlinkat(sealer->folder, live_name.text, 0) == 0 || errno == ENOENT);
    close_if_open(trace);
    live_tail_free(tail);
    return sealed;
}

bool seal_image(struct sealer *sealer, uint32_t pid, uint32_t serial, struct error *error)
{
    struct hl_live_header header;
    int live = folder_open_image(sealer->folder, pid, serial, HL_LIVE_SUFFIX, O_RDONLY);
    bool done = live >= 0 || errno == ENOENT;
    if (live >= 0 && live_file_state(live, pid, &header) == IMAGE_ENDED &&
        live_header_is_sound(&header) && header.version == HL_FORMAT_VERSION)
        done = seal_ended(sealer, pid, serial, live);
    close_if_open(live);
    return done || error_set(error, "%s/%u.%u" HL_TRACE_SUFFIX " was left unsealed: %s",
                             sealer->path, pid, serial, strerror(errno));
}

bool seal_ended_images(struct sealer *sealer, struct error *error)
{
    image_names names = {0};
    if (!folder_list_images(sealer->folder, &names))
        return error_set(error, "%s: %s", sealer->path, strerror(errno));
    bool sealed = true;
    vec_each (name, &names)
        if (name->has_live)
            sealed &= seal_image(sealer, name->pid, name->serial, error);
    vec_free(&names);
    return sealed;
}
