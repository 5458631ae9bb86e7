#include "trace/chunk_writer.h"

#include "trace/chunk_reader.h"

#include <libdeflate.h>

enum {
    TARGET_RAW_BYTES = HL_MAX_CHUNK_BYTES / 2,
    LEAST_WORTH_DEFLATING = 256,
    STORED_BLOCK_MAX_BYTES = 0xffff,
};

void chunk_put_file_header(struct chunk_writer *writer, enum hl_file_kind kind, uint32_t serial,
                           uint32_t pid)
{
    struct hl_file_header header = {
        .version = HL_FORMAT_VERSION, .kind = kind, .serial = serial, .pid = pid};
    memcpy(header.magic, HL_TRACE_MAGIC, sizeof header.magic);
    header.crc = header_crc(&header, sizeof header);
    buffer_put(&writer->out, &header, sizeof header);
    writer->position = 0;
}

/* Writes a zlib stream without compressing. */
static void put_stored(byte_buffer *out, const uint8_t *raw, size_t count)
{
    uint32_t checksum = __builtin_bswap32(libdeflate_adler32(1, raw, count));
    buffer_put(out, "\x78\x01", 2);
    do {
        uint16_t length = count < STORED_BLOCK_MAX_BYTES ? (uint16_t)count : STORED_BLOCK_MAX_BYTES;
        uint16_t lengths[] = {length, (uint16_t)~length};
        count -= length;
        vec_push(out, count == 0);
        buffer_put(out, lengths, sizeof lengths);
        buffer_put(out, raw, length);
        raw += length;
    } while (count);
    buffer_put(out, &checksum, sizeof checksum);
}

static bool put_deflated(struct chunk_writer *writer, const uint8_t *raw, size_t count)
{
    if (!writer->deflater)
        writer->deflater = libdeflate_alloc_compressor(writer->level ? writer->level : 1);
    vec_reserve(&writer->out, writer->out.count + count);
    size_t stored_bytes =
        writer->deflater ? libdeflate_zlib_compress(writer->deflater, raw, count,
                                                    writer->out.items + writer->out.count, count)
                         : 0;
    writer->out.count += stored_bytes;
    return stored_bytes;
}

/* Its payload is whatever follows the header's place in the output. */
static void fill_header(byte_buffer *out, size_t place, struct hl_chunk_header header)
{
    size_t payload = place + sizeof header;
    header.magic = HL_CHUNK_MAGIC;
    header.stored_bytes = (uint32_t)(out->count - payload);
    header.payload_crc = libdeflate_crc32(0, out->items + payload, header.stored_bytes);
    header.crc = header_crc(&header, sizeof header);
    memcpy(out->items + place, &header, sizeof header);
}

static size_t reserve_header(byte_buffer *out)
{
    size_t place = out->count;
    vec_extend_to(out, place + sizeof(struct hl_chunk_header));
    return place;
}

void chunk_put_payload(struct chunk_writer *writer, const uint8_t *raw, size_t count)
{
    if (count < LEAST_WORTH_DEFLATING || !put_deflated(writer, raw, count))
        put_stored(&writer->out, raw, count);
}

static void put_chunk(struct chunk_writer *writer, const uint8_t *raw, size_t count)
{
    size_t place = reserve_header(&writer->out);
    chunk_put_payload(writer, raw, count);
    fill_header(&writer->out, place,
                (struct hl_chunk_header){.type = HL_CHUNK_RECORDS,
                                         .raw_bytes = (uint32_t)count,
                                         .position = writer->position});
    writer->position += count;
}

void chunk_put_records(struct chunk_writer *writer, const byte_buffer *records)
{
    struct cursor rest = buffer_cursor(records), fields;
    const uint8_t *start = rest.at, *end = start;
    unsigned tag = 0;
    while (cursor_record(&rest, &tag, &fields)) {
        if (end > start && rest.at - start > TARGET_RAW_BYTES) {
            put_chunk(writer, start, (size_t)(end - start));
            start = end;
        }
        end = rest.at;
    }
    if (rest.end > start)
        put_chunk(writer, start, (size_t)(rest.end - start));
}

void chunk_put_end(struct chunk_writer *writer)
{
    fill_header(&writer->out, reserve_header(&writer->out),
                (struct hl_chunk_header){.type = HL_CHUNK_END, .position = writer->position});
}

void chunk_put_digest(struct chunk_writer *writer)
{
    fill_header(&writer->out, reserve_header(&writer->out),
                (struct hl_chunk_header){.type = HL_CHUNK_DIGEST, .position = writer->position});
}

void chunk_put_member(struct chunk_writer *writer, uint64_t member_bytes)
{
    fill_header(&writer->out, reserve_header(&writer->out),
                (struct hl_chunk_header){.type = HL_CHUNK_MEMBER, .position = member_bytes});
}

void chunk_writer_free(struct chunk_writer *writer)
{
    libdeflate_free_compressor(writer->deflater);
    vec_free(&writer->out);
    *writer = (struct chunk_writer){0};
}
