#include "trace/source.h"

#include "base/file_io.h"
#include "trace/live_tail.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/file.h>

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
        file->source->tail =
            live_tail_read(live, file->descriptor, image->alive, file->capture->buffers);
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

static bool open_loose(struct source_file *file, struct error *error)
{
    file->descriptor = folder_open_file(file->capture->descriptor, file->name.text, O_RDONLY);
    if (file->descriptor < 0 && !errno_means_missing())
        return error_set(error, "%s", strerror(errno));
    return file->source->pinned || pin(file, error);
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
    } else if (file->kind == HL_FILE_EVENTS) {
        file->source = &file->capture->events;
        file->name = (struct file_name){HL_EVENTS_FILE};
    } else {
        file->source = &file->capture->symbols;
        file->name = (struct file_name){HL_SYMBOLS_FILE};
    }
}

bool source_open(struct source_file *file, struct capture *capture, enum hl_file_kind kind,
                 struct capture_image *image, struct error *error)
{
    *file = (struct source_file){
        .capture = capture, .image = image, .kind = kind, .descriptor = capture->descriptor};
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
    file->descriptor = -1;
}

struct walk {
    struct source_file *file;
    uint64_t position;   /* that the next chunk should have */
    uint64_t lost_bytes; /* since the last chunk that was visited */
    uint64_t number;     /* of the chunk in hand */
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

void source_each_chunk(struct source_file *file, chunk_visitor *visit, void *context)
{
    if (file->descriptor < 0)
        return;
    struct walk walk = {.file = file, .number = 1};
    struct chunk_cursor chunk = {.descriptor = file->descriptor,
                                 .offset = file->source->start + sizeof(struct hl_file_header),
                                 .end = file->source->end};
    for (struct cursor records; chunk_next(&chunk); walk.number++) {
        if (!advance_to(&walk, chunk.header.position, chunk.header.raw_bytes))
            continue;
        if (chunk.header.type == HL_CHUNK_END)
            return;
        if (!load_records(&walk, &chunk, &records))
            continue;
        if (!visit(context, records, walk.lost_bytes))
            return;
        walk.lost_bytes = 0;
    }
    if (chunk.skipped && (file->source->tail || !file->image))
        source_note_damage(file, "it is cut short or damaged");
    if (file->source->tail)
        visit_tail(&walk, visit, context);
    else if (file->kind != HL_FILE_EVENTS)
        source_note_damage(file, "it is cut short%s",
                           file->image ? ", or its live file is missing or damaged" : "");
}
