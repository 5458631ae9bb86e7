#include "trace/source.h"

#include "base/file_io.h"
#include "heaplock/format/digest.h"
#include "trace/live_tail.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

void source_note_damage(struct source_file *file, const char *format, ...)
{
    if (file->damage[0])
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(file->damage, sizeof file->damage, format, arguments);
    va_end(arguments);
}

/* The file is absent, or something that is not a file has taken its place. */
static bool errno_means_missing(void)
{
    return errno == ENOENT || errno == ELOOP || errno == EINVAL || errno == ENXIO;
}

/* A starting image sizes its live file before it makes its trace, and has written no chunk. */
static bool is_only_starting(int live, int trace)
{
    struct chunk_cursor chunk = {.descriptor = trace, .end = trace < 0 ? 0 : file_size(trace)};
    return trace < 0 || (file_size(live) >= HL_LIVE_FIRST_AREA_V1 && !chunk_next(&chunk));
}

static bool pin_with_live_file(struct source_file *file, int live, struct error *error)
{
    struct capture_image *image = file->image;
    struct hl_live_header header;
    bool starting = is_only_starting(live, file->descriptor);
    enum image_state state = live_file_state(live, image->pid, &header);
    image->empty = state == IMAGE_STARTING && starting;
    image->alive = state == IMAGE_ALIVE || state == IMAGE_IN_DOUBT;
    if (!live_header_is_sound(&header) || header.serial != image->serial)
        return true;
    if (!format_check_version(header.version, error))
        return false;
    if (file->descriptor < 0) /* it may have been made since we looked */
        file->descriptor = folder_open_file(file->capture->descriptor, file->name.text, O_RDONLY);
    if (file->descriptor >= 0)
        file->source->tail = live_tail_read(live, file->descriptor, file->digest, image->alive,
                                            file->capture->buffers);
    return true;
}

static bool pin_image(struct source_file *file, struct error *error)
{
    int live = folder_open_image(file->capture->descriptor, file->image->pid, file->image->serial,
                                 HL_LIVE_SUFFIX, O_RDONLY);
    if (live < 0)
        return errno_means_missing() || error_set(error, "its live file: %s", strerror(errno));
    bool pinned = pin_with_live_file(file, live, error);
    close_if_open(live);
    return pinned;
}

static bool pin(struct source_file *file, struct error *error)
{
    struct trace_source *source = file->source;
    if (file->image && !pin_image(file, error))
        return false;
    source->pinned = true;
    source->present = file->descriptor >= 0 && !(file->image && file->image->empty);
    if (!source->present)
        return true;

    /* The size is taken last, since an image without a live file may only just have been sealed,
     * and under the appenders' lock, since one of them may be half way through a chunk. */
    bool appended_to = file->kind == HL_FILE_EVENTS;
    if (appended_to)
        flock(file->descriptor, LOCK_SH);
    source->end = file_size(file->descriptor);
    if (appended_to) {
        flock(file->descriptor, LOCK_UN);
        source->present = source->end > 0;
    }
    if (source->tail && source->tail->trace_end < source->end)
        source->end = source->tail->trace_end;
    return true;
}

/* Where the trace takes over; 0 if there is no digest that can be used. */
static uint64_t read_digest_header(struct source_file *file)
{
    struct hl_digest_header header;
    const struct capture_image *image = file->image ?: &(struct capture_image){0};
    if (file->digest < 0)
        return 0;
    if (read_at(file->digest, &header, sizeof header, 0) &&
        header.crc == header_crc(&header, sizeof header) && header.file.kind == HL_FILE_DIGEST &&
        header.file.serial == image->serial && header.file.pid == image->pid &&
        header.trace_offset > sizeof header.file)
        return header.trace_offset;
    source_note_damage(file, "%s, which holds its start, is damaged", file->digest_name.text);
    close_if_open(file->digest);
    file->digest = -1;
    return 0;
}

static bool open_digest(struct source_file *file, struct error *error)
{
    file->digest = folder_open_file(file->capture->descriptor, file->digest_name.text, O_RDONLY);
    if (file->digest < 0 && !errno_means_missing())
        return error_set(error, "%s: %s", file->digest_name.text, strerror(errno));
    uint64_t folded_end = read_digest_header(file),
             bytes = folded_end ? file_size(file->digest) : 0;
    struct trace_source *source = file->source;
    if (source->pinned && (folded_end != source->folded_end || bytes != source->digest_bytes))
        return error_set(error, "it was folded while it was being read: try again");
    source->folded_end = folded_end;
    source->digest_bytes = bytes;
    return true;
}

/* Only a fold leaves a hole between chunks. */
static void notice_missing_digest(struct source_file *file)
{
    if (!file->source->present || file->source->folded_end || file->kind == HL_FILE_SYMBOLS ||
        file->source->end <= HL_FOLD_BLOCK_BYTES)
        return;
    off_t data = lseek(file->descriptor, HL_FOLD_BLOCK_BYTES, SEEK_DATA);
    if (data > HL_FOLD_BLOCK_BYTES && (uint64_t)data < file->source->end)
        source_note_damage(file, "%s, which holds its start, is missing", file->digest_name.text);
}

static bool open_loose(struct source_file *file, struct error *error)
{
    file->descriptor = folder_open_file(file->capture->descriptor, file->name.text, O_RDONLY);
    if (file->descriptor < 0 && !errno_means_missing())
        return error_set(error, "%s", strerror(errno));
    if (file->kind != HL_FILE_SYMBOLS && !open_digest(file, error))
        return false;
    if (!file->source->pinned && !pin(file, error))
        return false;
    notice_missing_digest(file);
    return true;
}

static bool check_header(struct source_file *file, struct error *error)
{
    struct hl_file_header header = {0};
    if (!read_at(file->descriptor, &header, sizeof header, file->source->start))
        source_note_damage(file, "it is cut short");
    if (!file_header_check_version(&header, error))
        return false;
    if (!file_header_is_sound(&header)) {
        source_note_damage(file, "its header is damaged");
    } else if (header.kind != file->kind || (file->image && (header.serial != file->image->serial ||
                                                             header.pid != file->image->pid))) {
        source_note_damage(file, "its header belongs to another file, so it was not read");
        source_close(file);
    } else if (file->image) {
        file->image->version = header.version;
    }
    return true;
}

static void choose_source(struct source_file *file)
{
    if (file->image) {
        file->source = &file->image->source;
        file->name = image_file_name(file->image->pid, file->image->serial, HL_TRACE_SUFFIX);
        file->digest_name =
            image_file_name(file->image->pid, file->image->serial, HL_DIGEST_SUFFIX);
    } else if (file->kind == HL_FILE_EVENTS) {
        file->source = &file->capture->events;
        file->name = (struct file_name){HL_EVENTS_FILE};
        file->digest_name = (struct file_name){HL_EVENTS_DIGEST_FILE};
    } else {
        file->source = &file->capture->symbols;
        file->name = (struct file_name){HL_SYMBOLS_FILE};
    }
}

bool source_open(struct source_file *file, struct capture *capture, enum hl_file_kind kind,
                 struct capture_image *image, struct error *error)
{
    *file = (struct source_file){.capture = capture,
                                 .image = image,
                                 .kind = kind,
                                 .descriptor = capture->descriptor,
                                 .digest = -1};
    choose_source(file);
    bool opened = capture->packed || open_loose(file, error);
    if (opened && (!file->source->present || file->descriptor < 0)) {
        if (file->source->present || (image && !image->empty))
            source_note_damage(file, "it is missing");
        source_close(file);
        return true;
    }
    if (opened && check_header(file, error))
        return true;
    source_close(file);
    return error_wrap(error, "%s/%s", capture->path, file->name.text);
}

void source_close(struct source_file *file)
{
    if (!file->capture->packed)
        close_if_open(file->descriptor);
    close_if_open(file->digest);
    file->descriptor = file->digest = -1;
}

struct chunk_cursor source_digest_chunks(const struct source_file *file)
{
    return (struct chunk_cursor){.descriptor = file->digest,
                                 .offset = file->digest < 0 ? 0 : sizeof(struct hl_digest_header),
                                 .end = file->source->digest_bytes};
}

struct chunk_cursor source_trace_chunks(const struct source_file *file)
{
    const struct trace_source *source = file->source;
    return (struct chunk_cursor){.descriptor = file->descriptor,
                                 .offset = source->folded_end
                                               ?: source->start + sizeof(struct hl_file_header),
                                 .end = file->stop_offset ?: source->end};
}

struct walk {
    struct source_file *file;
    uint64_t position;     /* that the next chunk should have */
    uint64_t lost_bytes;   /* since the last chunk that was visited */
    uint64_t number;       /* of the chunk in hand */
    uint64_t folded_bytes; /* that a digest saved; a chunk lost from it may stand for them all */
};

/* False if the chunk goes back on what has been read. */
static bool advance_to(struct walk *walk, uint64_t position, uint64_t raw_bytes)
{
    if (position < walk->position || position > UINT64_MAX - raw_bytes) {
        source_note_damage(walk->file, "chunk %" PRIu64 " is out of order", walk->number);
        return false;
    }
    if (position > walk->position)
        source_note_damage(walk->file, "chunk %" PRIu64 " is missing or damaged", walk->number);
    walk->lost_bytes += position - walk->position;
    walk->position = position + raw_bytes;
    return true;
}

static bool load_records(struct walk *walk, const struct chunk_cursor *chunk,
                         struct cursor *records)
{
    const struct hl_chunk_header *header = &chunk->header;
    if (header->type >= HL_CHUNK_FIRST_OPTIONAL)
        return false;
    if (header->type != HL_CHUNK_RECORDS)
        source_note_damage(walk->file, "chunk %" PRIu64 " is of an unknown type: upgrade heaplock",
                           walk->number);
    else if (chunk_load(chunk, walk->file->capture->buffers, records))
        return true;
    source_note_damage(walk->file, "chunk %" PRIu64 " has a bad checksum", walk->number);
    walk->lost_bytes += header->raw_bytes;
    return false;
}

static void visit_tail(struct walk *walk, chunk_visitor *visit, void *context)
{
    const struct live_tail *tail = walk->file->source->tail;
    if (tail->trace_end != walk->file->source->end)
        source_note_damage(walk->file, "it is cut short");
    if (tail->damaged)
        source_note_damage(walk->file, "its live file is cut short or damaged");
    if (advance_to(walk, tail->position, tail->records.count))
        visit(context, buffer_cursor(&tail->records), walk->lost_bytes);
}

/* False if nothing more is to be read. */
static bool visit_chunks(struct walk *walk, struct chunk_cursor *chunk, chunk_visitor *visit,
                         void *context)
{
    for (struct cursor records; chunk_next(chunk); walk->number++) {
        if (chunk->header.type == HL_CHUNK_DIGEST && !walk->position) {
            walk->position = walk->folded_bytes = chunk->header.position;
            continue;
        }
        if (!advance_to(walk, chunk->header.position, chunk->header.raw_bytes))
            continue;
        if (chunk->header.type == HL_CHUNK_END)
            return false;
        if (!load_records(walk, chunk, &records))
            continue;
        if (!visit(context, records, walk->lost_bytes ? walk->lost_bytes + walk->folded_bytes : 0))
            return false;
        walk->lost_bytes = 0;
    }
    return true;
}

void source_each_chunk(struct source_file *file, chunk_visitor *visit, void *context)
{
    if (file->descriptor < 0)
        return;
    struct walk walk = {.file = file, .number = 1};
    struct chunk_cursor digest = source_digest_chunks(file), chunk = source_trace_chunks(file);
    if (!visit_chunks(&walk, &digest, visit, context) ||
        !visit_chunks(&walk, &chunk, visit, context) || file->stop_offset)
        return;
    if (chunk.skipped && (file->source->tail || !file->image))
        source_note_damage(file, "it is cut short or damaged");
    if (file->source->tail)
        visit_tail(&walk, visit, context);
    else if (file->kind != HL_FILE_EVENTS)
        source_note_damage(file, "it is cut short%s",
                           file->image ? ", or its live file is missing or damaged" : "");
}
