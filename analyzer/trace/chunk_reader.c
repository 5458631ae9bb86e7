#include "trace/chunk_reader.h"

#include "base/file_io.h"
#include "trace/chunk_cache.h"

#include <errno.h>
#include <libdeflate.h>
#include <unistd.h>

enum { SEARCH_BYTES = 16384, ZLIB_HEADER_BYTES = 2 };

struct chunk_buffers {
    struct libdeflate_decompressor *inflater;
    byte_buffer stored, raw;
};

uint32_t header_crc(const void *header, size_t header_bytes)
{
    return libdeflate_crc32(0, header, header_bytes - sizeof(uint32_t));
}

static bool has_trace_magic(const struct hl_file_header *header)
{
    return memcmp(header->magic, HL_TRACE_MAGIC, sizeof header->magic) == 0;
}

bool file_header_is_sound(const struct hl_file_header *header)
{
    return has_trace_magic(header) && header->crc == header_crc(header, sizeof *header);
}

bool format_check_version(uint32_t version, struct error *error)
{
    return version <= HL_FORMAT_VERSION ||
           error_set(error,
                     "format version %u is newer than this heaplock reads (%d): upgrade heaplock",
                     version, HL_FORMAT_VERSION);
}

bool file_header_check_version(const struct hl_file_header *header, struct error *error)
{
    /* The checksum is not asked for, because a later version may place it elsewhere. */
    if (has_trace_magic(header) && !format_check_version(header->version, error))
        return false;
    if (file_header_is_sound(header) && header->required_features)
        return error_set(error, "it needs newer format features (%#x): upgrade heaplock",
                         header->required_features);
    return true;
}

/* `room` counts from the header's first byte. */
static bool chunk_header_is_sound(const struct hl_chunk_header *header, uint64_t room)
{
    return header->magic == HL_CHUNK_MAGIC && header->stored_bytes <= HL_MAX_CHUNK_BYTES &&
           header->raw_bytes <= HL_MAX_CHUNK_BYTES &&
           sizeof *header + header->stored_bytes <= room &&
           header->crc == header_crc(header, sizeof *header);
}

/* An unsealed trace ends in a sparse reserve, which may be huge. */
static uint64_t skip_hole(const struct chunk_cursor *chunk)
{
    off_t data = lseek(chunk->descriptor, (off_t)chunk->offset, SEEK_DATA);
    if (data >= 0)
        return (uint64_t)data;
    return errno == ENXIO ? chunk->end : chunk->offset;
}

static bool search_for_header(struct chunk_cursor *chunk)
{
    const size_t header_bytes = sizeof chunk->header;
    uint8_t block[SEARCH_BYTES];
    while ((chunk->offset = skip_hole(chunk)) + header_bytes <= chunk->end) {
        uint64_t room = chunk->end - chunk->offset;
        size_t count = room < sizeof block ? room : sizeof block;
        if (!read_at(chunk->descriptor, block, count, chunk->offset))
            break;
        for (size_t i = 0; i + header_bytes <= count; i++, chunk->offset++) {
            memcpy(&chunk->header, block + i, header_bytes);
            if (chunk_header_is_sound(&chunk->header, room - i))
                return true;
        }
    }
    chunk->offset = chunk->end;
    return false;
}

bool chunk_next(struct chunk_cursor *chunk)
{
    if (chunk->offset >= chunk->end)
        return false;
    if (!read_at(chunk->descriptor, &chunk->header, sizeof chunk->header, chunk->offset) ||
        !chunk_header_is_sound(&chunk->header, chunk->end - chunk->offset)) {
        chunk->skipped = true;
        if (!search_for_header(chunk))
            return false;
    }
    chunk->offset += sizeof chunk->header + chunk->header.stored_bytes;
    return true;
}

struct chunk_buffers *chunk_buffers_create(void)
{
    return xcalloc(1, sizeof(struct chunk_buffers));
}

void chunk_buffers_free(struct chunk_buffers *buffers)
{
    libdeflate_free_decompressor(buffers->inflater);
    vec_free(&buffers->stored);
    vec_free(&buffers->raw);
    free(buffers);
}

/* The CRC has vouched for these bytes already, so zlib's own header and checksum are passed by. */
static bool inflate_chunk(struct chunk_buffers *buffers, const struct hl_chunk_header *header)
{
    buffers->inflater = buffers->inflater ?: libdeflate_alloc_decompressor();
    return buffers->inflater && header->stored_bytes > ZLIB_HEADER_BYTES &&
           libdeflate_deflate_decompress(
               buffers->inflater, buffers->stored.items + ZLIB_HEADER_BYTES,
               header->stored_bytes - ZLIB_HEADER_BYTES, buffers->raw.items, header->raw_bytes,
               NULL) == LIBDEFLATE_SUCCESS;
}

bool chunk_load(const struct chunk_cursor *chunk, struct chunk_buffers *buffers,
                struct cursor *records)
{
    const struct hl_chunk_header *header = &chunk->header;
    vec_reserve(&buffers->stored, header->stored_bytes);
    if (!read_at(chunk->descriptor, buffers->stored.items, header->stored_bytes,
                 chunk->offset - header->stored_bytes) ||
        libdeflate_crc32(0, buffers->stored.items, header->stored_bytes) != header->payload_crc)
        return false;
    vec_reserve(&buffers->raw, header->raw_bytes);
    buffers->raw.count = header->raw_bytes;
    if (!chunk_cache_get(chunk, buffers->raw.items)) {
        if (!inflate_chunk(buffers, header))
            return false;
        chunk_cache_put(chunk, buffers->raw.items);
    }
    *records = buffer_cursor(&buffers->raw);
    return true;
}
