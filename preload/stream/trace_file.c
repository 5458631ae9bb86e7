#include "stream/trace_file.h"

#include "stream/capture.h"
#include "stream/given_files.h"
#include "sys/memory.h"
#include "sys/options.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

enum { WINDOW_BITS = 15, MEMORY_LEVEL = 8, COMPRESSOR_BYTES = 320 * KIB };

static PER_IMAGE struct mapped_file file;
static PER_IMAGE struct {
    z_stream zlib;
    uint8_t *memory;
    size_t used_bytes;
    bool is_midway; /* through the next chunk */
} compressor;

static uint32_t checksum(const void *bytes, size_t count)
{
    return (uint32_t)crc32_z(0, bytes, count);
}

int trace_file_create(const char *path, uint32_t serial, uint32_t pid)
{
    int error = path ? mapped_file_create(&file, path, PAGE_BYTES, false)
                     : mapped_file_adopt(&file, given_file(HL_GIVEN_TRACE), PAGE_BYTES,
                                         &control->given_trace_bytes);
    if (error || (error = mapping_reserve(file.window, PAGE_BYTES)))
        return error;
    struct hl_file_header header = {
        .version = HL_FORMAT_VERSION, .kind = HL_FILE_IMAGE, .serial = serial, .pid = pid};
    memcpy(header.magic, HL_TRACE_MAGIC, sizeof header.magic);
    header.crc = checksum(&header, offsetof(struct hl_file_header, crc));
    memcpy(file.window, &header, sizeof header);
    return 0;
}

static void *compressor_allocate(void *unused, unsigned count, unsigned size)
{
    (void)unused;
    size_t start = compressor.used_bytes;
    compressor.used_bytes += round_up((size_t)count * size, 64);
    return compressor.used_bytes <= COMPRESSOR_BYTES ? compressor.memory + start : NULL;
}

static void compressor_release(void *unused, void *block)
{
    (void)unused;
    (void)block;
}

static bool compressor_reset(void)
{
    if (compressor.memory)
        return deflateReset(&compressor.zlib) == Z_OK;
    compressor.memory = memory_map(COMPRESSOR_BYTES);
    compressor.zlib = (z_stream){.zalloc = compressor_allocate, .zfree = compressor_release};
    memory_note_resident(COMPRESSOR_BYTES);
    return compressor.memory && deflateInit2(&compressor.zlib, Z_BEST_SPEED, Z_DEFLATED,
                                             WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
}

static uint8_t *next_payload(void)
{
    return mapped_file_at(&file, live_header->trace_end + sizeof(struct hl_chunk_header));
}

static bool make_room(size_t payload_bytes)
{
    uint64_t start = live_header->trace_end, bytes = sizeof(struct hl_chunk_header) + payload_bytes;
    int error = mapped_file_move_window(&file, start, start + bytes, false);
    if (error || (error = mapping_reserve(mapped_file_at(&file, start), bytes)))
        recording_fail_with(error);
    return !error;
}

static void finish_chunk(const struct hl_stage *stage, uint32_t stored_bytes)
{
    uint64_t start = live_header->trace_end;
    struct hl_chunk_header header = {.magic = HL_CHUNK_MAGIC,
                                     .type = HL_CHUNK_RECORDS,
                                     .stored_bytes = stored_bytes,
                                     .raw_bytes = (uint32_t)stage->used,
                                     .position = stage->position,
                                     .payload_crc = checksum(next_payload(), stored_bytes)};
    header.crc = checksum(&header, offsetof(struct hl_chunk_header, crc));
    memcpy(mapped_file_at(&file, start), &header, sizeof header);
    STORE(live_header->trace_end, start + sizeof header + stored_bytes);
    compressor.is_midway = false;

    uint64_t all_bytes = ADD(control->stored_bytes, sizeof header + stored_bytes);
    if (options.max_bytes && all_bytes >= options.max_bytes)
        recording_fail(HL_FAILURE_MAX_SIZE, 0);
}

bool trace_file_append(const struct hl_stage *stage, const void *payload, uint32_t stored_bytes)
{
    if (!make_room(stored_bytes))
        return false;
    memcpy(next_payload(), payload, stored_bytes);
    finish_chunk(stage, stored_bytes);
    return true;
}

static void start_compressing(const struct hl_stage *stage)
{
    z_stream *zlib = &compressor.zlib;
    if (!compressor_reset()) {
        recording_fail_with(ENOMEM);
        return;
    }
    zlib->next_in = (uint8_t *)stage->records;
    zlib->avail_out = (unsigned)deflateBound(zlib, stage->used);
    compressor.is_midway = make_room(zlib->avail_out);
    zlib->next_out = next_payload();
}

bool trace_file_compress(const struct hl_stage *stage, size_t most_bytes)
{
    /* Its page faults make that a piece of its own. */
    if (!compressor.is_midway) {
        start_compressing(stage);
        return false;
    }
    z_stream *zlib = &compressor.zlib;
    size_t left_bytes = stage->used - zlib->total_in;
    zlib->avail_in = (unsigned)min_u64(left_bytes, most_bytes);
    int result = deflate(zlib, left_bytes ? Z_NO_FLUSH : Z_FINISH);
    if (result == Z_STREAM_END)
        finish_chunk(stage, (uint32_t)zlib->total_out);
    else if (result != Z_OK)
        recording_fail_with(EIO);
    return result == Z_STREAM_END;
}

void trace_file_set_spare(uint64_t spare_bytes)
{
    mapped_file_resize(&file, live_header->trace_end + spare_bytes);
}
