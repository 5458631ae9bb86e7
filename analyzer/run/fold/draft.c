#include "run/fold/draft.h"

#include "trace/chunk_writer.h"
#include "trace/codec.h"

enum { FULL_CHUNK_BYTES = 128 << 10, COMPRESSION_LEVEL = 4 };

bool draft_is_definition(const struct record *record)
{
    return record->tag == HL_RECORD_PROCESS || record_id_space(record->tag) != HL_ID_SPACES;
}

static byte_buffer *open_chunk(struct draft *draft)
{
    size_t count = draft->chunks.count;
    if (count && draft->chunks.items[count - 1].count < FULL_CHUNK_BYTES)
        return &draft->chunks.items[count - 1];
    struct record sync = {.tag = HL_RECORD_SYNC};
    for (enum hl_id_space space = 0; space < HL_ID_SPACES; space++)
        sync.next_ids[space] = draft->defined[space] + 1;
    vec_extend_to(&draft->chunks, count + 1);
    record_encode(&draft->chunks.items[count], &sync);
    return &draft->chunks.items[count];
}

void draft_put(struct draft *draft, const struct record *record)
{
    record_encode(open_chunk(draft), record);
    enum hl_id_space space = record_id_space(record->tag);
    if (space != HL_ID_SPACES)
        draft->defined[space] += space == HL_ID_NODE ? record->nodes.count : 1;
}

void draft_put_encoded(struct draft *draft, const byte_buffer *records)
{
    struct cursor rest = buffer_cursor(records), fields;
    unsigned tag = 0;
    for (const uint8_t *start = rest.at; cursor_record(&rest, &tag, &fields); start = rest.at)
        buffer_put(open_chunk(draft), start, (size_t)(rest.at - start));
}

byte_buffer draft_encode(const struct draft *draft, const struct source_file *file,
                         uint64_t position)
{
    uint64_t raw_bytes = 0;
    vec_each (chunk, &draft->chunks)
        raw_bytes += chunk->count;
    if (raw_bytes > position)
        return (byte_buffer){0};

    struct chunk_writer writer = {.level = COMPRESSION_LEVEL};
    struct hl_digest_header header = {.trace_offset = file->stop_offset};
    chunk_put_file_header(&writer, HL_FILE_DIGEST, file->image ? file->image->serial : 0,
                          file->image ? file->image->pid : 0);
    memcpy(&header.file, writer.out.items, sizeof header.file);
    header.crc = header_crc(&header, sizeof header);
    writer.out.count = 0;
    buffer_put(&writer.out, &header, sizeof header);

    writer.position = position - raw_bytes;
    chunk_put_digest(&writer);
    vec_each (chunk, &draft->chunks)
        chunk_put_records(&writer, chunk);
    byte_buffer bytes = writer.out;
    writer.out = (byte_buffer){0};
    chunk_writer_free(&writer);
    return bytes;
}

void draft_free(struct draft *draft)
{
    vec_each (chunk, &draft->chunks)
        vec_free(chunk);
    vec_free(&draft->chunks);
}
