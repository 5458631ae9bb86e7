#include "export/protobuf.h"

enum { WIRE_VARINT = 0, WIRE_SIZED = 2, DRAIN_BYTES = 1 << 16, GZIP_WINDOW_BITS = MAX_WBITS + 16 };

void protobuf_put_number(byte_buffer *message, unsigned field, uint64_t value)
{
    buffer_put_number(message, field << 3 | WIRE_VARINT);
    buffer_put_number(message, value);
}

static void put_sized(byte_buffer *message, unsigned field, const void *bytes, size_t count)
{
    buffer_put_number(message, field << 3 | WIRE_SIZED);
    buffer_put_number(message, count);
    buffer_put(message, bytes, count);
}

void protobuf_put_text(byte_buffer *message, unsigned field, const char *text)
{
    put_sized(message, field, text, strlen(text));
}

void protobuf_put_inner(byte_buffer *message, unsigned field, byte_buffer *inner)
{
    put_sized(message, field, inner->items, inner->count);
    inner->count = 0;
}

static void *allocate(void *context, unsigned count, unsigned size)
{
    (void)context;
    return xcalloc(count, size);
}

void protobuf_file_open(struct protobuf_file *out, FILE *file)
{
    /* With an allocator that cannot fail, neither can zlib. */
    *out = (struct protobuf_file){.file = file, .gzip.zalloc = allocate};
    deflateInit2(&out->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                 Z_DEFAULT_STRATEGY);
}

static void compress_message(struct protobuf_file *out, int flush)
{
    out->gzip.next_in = out->message.items;
    out->gzip.avail_in = (unsigned)out->message.count;
    do {
        uint8_t compressed[DRAIN_BYTES];
        out->gzip.next_out = compressed;
        out->gzip.avail_out = sizeof compressed;
        deflate(&out->gzip, flush);
        fwrite(compressed, 1, sizeof compressed - out->gzip.avail_out, out->file);
    } while (out->gzip.avail_out == 0);
    out->message.count = 0;
}

void protobuf_file_drain(struct protobuf_file *out)
{
    if (out->message.count >= DRAIN_BYTES)
        compress_message(out, Z_NO_FLUSH);
}

void protobuf_file_close(struct protobuf_file *out)
{
    compress_message(out, Z_FINISH);
    deflateEnd(&out->gzip);
    vec_free(&out->message);
}
