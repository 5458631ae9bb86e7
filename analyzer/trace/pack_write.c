#include "trace/pack.h"

#include "base/file_io.h"
#include "heaplock/format/pack.h"
#include "trace/chunk_writer.h"
#include "trace/live_tail.h"
#include "trace/reader.h"
#include "trace/source.h"

enum { COPY_BYTES = 1 << 16, COMPRESSION_LEVEL = 6 };

struct packer {
    struct capture *capture;
    struct chunk_writer writer, seal_writer;
    FILE *out;
};

static void drain(struct chunk_writer *writer, FILE *out)
{
    if (writer->out.count)
        fwrite(writer->out.items, 1, writer->out.count, out);
    writer->out.count = 0;
}

static void write_manifest(struct packer *packer)
{
    const struct capture *capture = packer->capture;
    byte_buffer records = {0};
    uint64_t members = 1 + capture->events.present;
    vec_each (image, &capture->images) {
        members += image->source.present;
        if (!image->alive)
            continue;
        size_t start = buffer_begin_record(&records, HL_MANIFEST_ALIVE);
        buffer_put_number(&records, image->serial);
        buffer_end_record(&records, start);
    }
    vec_each (loss, &capture->losses) {
        size_t start = buffer_begin_record(&records, HL_MANIFEST_LOSS);
        buffer_put_text(&records, text_of(*loss));
        buffer_end_record(&records, start);
    }
    const uint64_t fields[] = {members,          capture->running,       capture->origin_ns,
                               capture->runs,    capture->serials,       capture->lost_images,
                               capture->failure, capture->failure_errno, capture->ticked_ns};
    size_t start = buffer_begin_record(&records, HL_MANIFEST_CAPTURE);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        buffer_put_number(&records, fields[i]);
    buffer_end_record(&records, start);

    chunk_put_file_header(&packer->writer, HL_FILE_PACK, 0, 0);
    chunk_put_records(&packer->writer, &records);
    vec_free(&records);
}

/* Leaves out a sparse reserve or a torn last chunk. */
static struct chunk_cursor whole_chunks(struct chunk_cursor part)
{
    struct chunk_cursor chunk = part;
    part.end = part.offset;
    while (part.descriptor >= 0 && chunk_next(&chunk))
        part.end = chunk.offset;
    return part;
}

static bool copy_bytes(struct chunk_cursor part, FILE *out)
{
    uint8_t block[COPY_BYTES];
    for (size_t count = 0; part.offset < part.end; part.offset += count) {
        count = part.end - part.offset < sizeof block ? part.end - part.offset : sizeof block;
        if (!read_at(part.descriptor, block, count, part.offset))
            return false;
        fwrite(block, 1, count, out);
    }
    return true;
}

static bool write_member(struct packer *packer, struct capture_image *image, struct error *error)
{
    struct source_file file;
    if (!source_open(&file, packer->capture, image ? HL_FILE_IMAGE : HL_FILE_EVENTS, image, error))
        return false;
    const struct live_tail *tail = file.source->tail;
    if (tail && file.descriptor >= 0) {
        packer->seal_writer.position = tail->position;
        chunk_put_records(&packer->seal_writer, &tail->records);
        chunk_put_end(&packer->seal_writer);
    }
    struct chunk_cursor digest = whole_chunks(source_digest_chunks(&file)),
                        trace = whole_chunks(source_trace_chunks(&file));
    chunk_put_member(&packer->writer, sizeof(struct hl_file_header) + (digest.end - digest.offset) +
                                          (trace.end - trace.offset) +
                                          packer->seal_writer.out.count);
    chunk_put_file_header(&packer->writer, file.kind, image ? image->serial : 0,
                          image ? image->pid : 0);
    drain(&packer->writer, packer->out);
    bool copied = copy_bytes(digest, packer->out) && copy_bytes(trace, packer->out);
    drain(&packer->seal_writer, packer->out);
    source_close(&file);
    return copied || error_set(error, "%s/%s changed while it was being packed: try again",
                               packer->capture->path, file.name.text);
}

bool pack_write(struct capture *capture, const byte_buffer *symbols_file, FILE *out,
                struct error *error)
{
    struct packer packer = {.capture = capture, .seal_writer.level = COMPRESSION_LEVEL, .out = out};
    write_manifest(&packer);
    chunk_put_member(&packer.writer, symbols_file->count);
    buffer_put(&packer.writer.out, symbols_file->items, symbols_file->count);
    drain(&packer.writer, out);

    bool written = !capture->events.present || write_member(&packer, NULL, error);
    vec_each (image, &capture->images)
        if (written && image->source.present)
            written = write_member(&packer, image, error);
    chunk_writer_free(&packer.writer);
    chunk_writer_free(&packer.seal_writer);
    return written;
}
