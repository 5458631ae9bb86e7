#include "trace/pack.h"

#include "base/file_io.h"
#include "heaplock/format/pack.h"
#include "trace/chunk_reader.h"

struct pack_index {
    struct capture *capture;
    bool has_manifest;
    uint64_t members_listed, members_found;
    VEC(uint32_t) alive_serials; /* rising */
};

static void read_summary(struct pack_index *index, struct cursor *fields)
{
    struct capture *capture = index->capture;
    index->members_listed = cursor_u64(fields);
    capture->running = cursor_bounded(fields, 1);
    capture->origin_ns = cursor_u64(fields);
    capture->runs = cursor_u32(fields);
    capture->serials = cursor_u32(fields);
    capture->lost_images = cursor_u32(fields);
    capture->failure = cursor_u32(fields);
    capture->failure_errno = cursor_u32(fields);
    capture->ticked_ns = cursor_has_more(fields) ? cursor_u64(fields) : 0;
    index->has_manifest = !fields->failed;
}

static void read_manifest(struct pack_index *index, struct cursor records)
{
    struct cursor fields;
    unsigned tag = 0;
    while (cursor_record(&records, &tag, &fields)) {
        if (tag == HL_MANIFEST_CAPTURE) {
            read_summary(index, &fields);
        } else if (tag == HL_MANIFEST_ALIVE && index->alive_serials.count < HL_MAX_CHUNK_BYTES) {
            vec_push(&index->alive_serials, cursor_u32(&fields));
        } else if (tag == HL_MANIFEST_LOSS) {
            struct text loss = cursor_text(&fields);
            capture_add_loss(index->capture, "%.*s", (int)loss.length, loss.bytes);
        }
    }
}

static int compare_serials(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

/* Images must come in order, so that none is counted twice. */
static bool add_image(struct pack_index *index, const struct hl_file_header *header,
                      struct trace_source source)
{
    struct capture *capture = index->capture;
    if (capture->images.count) {
        const struct capture_image *last = &capture->images.items[capture->images.count - 1];
        if (header->serial < last->serial ||
            (header->serial == last->serial && header->pid <= last->pid))
            return false;
    }
    bool alive = index->alive_serials.count &&
                 bsearch(&header->serial, index->alive_serials.items, index->alive_serials.count,
                         sizeof header->serial, compare_serials);
    vec_push(&capture->images,
             (struct capture_image){
                 .serial = header->serial, .pid = header->pid, .alive = alive, .source = source});
    return true;
}

/* Moves the cursor past the member whose chunk header it has just read. */
static void add_member(struct pack_index *index, struct chunk_cursor *chunk)
{
    uint64_t room = chunk->end - chunk->offset, bytes = chunk->header.position;
    struct trace_source source = {.present = true,
                                  .pinned = true,
                                  .start = chunk->offset,
                                  .end = chunk->offset + (bytes < room ? bytes : room)};
    chunk->offset = source.end;
    struct hl_file_header header;
    if (!read_at(chunk->descriptor, &header, sizeof header, source.start) ||
        !file_header_is_sound(&header))
        return;
    if (header.kind == HL_FILE_SYMBOLS)
        index->capture->symbols = source;
    else if (header.kind == HL_FILE_EVENTS)
        index->capture->events = source;
    else if (header.kind == HL_FILE_IMAGE && !add_image(index, &header, source))
        return;
    index->members_found++;
}

static bool check_header(const struct capture *capture, struct error *error)
{
    struct hl_file_header header = {0};
    bool read = read_at(capture->descriptor, &header, sizeof header, 0);
    if (!file_header_check_version(&header, error))
        return false;
    if (!read || !file_header_is_sound(&header))
        return error_set(error, "not a heaplock capture, or one whose first bytes are damaged");
    if (header.kind != HL_FILE_PACK)
        return error_set(error, "this is one file of a capture: name the folder that holds it");
    return true;
}

bool pack_read_index(struct capture *capture, struct error *error)
{
    if (!check_header(capture, error))
        return false;
    struct pack_index index = {.capture = capture};
    struct chunk_cursor chunk = {.descriptor = capture->descriptor,
                                 .offset = sizeof(struct hl_file_header),
                                 .end = file_size(capture->descriptor)};
    bool in_manifest = true;
    for (struct cursor records; chunk_next(&chunk);) {
        in_manifest &= chunk.header.type == HL_CHUNK_RECORDS && !chunk.skipped &&
                       chunk_load(&chunk, capture->buffers, &records);
        if (in_manifest)
            read_manifest(&index, records);
        else if (chunk.header.type == HL_CHUNK_MEMBER)
            add_member(&index, &chunk);
    }
    vec_free(&index.alive_serials);

    if (index.has_manifest && index.members_found == index.members_listed)
        return true;
    if (!capture->images.count)
        return error_set(error, "the packed file is cut short or damaged, and no process in it can "
                                "be read: copy or pack it again");
    capture_add_loss(capture, "the packed file is cut short or damaged, so whole processes may be "
                              "missing: copy or pack it again");
    return true;
}
