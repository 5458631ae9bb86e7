#include "trace/bytes.h"

struct cursor buffer_cursor(const byte_buffer *buffer)
{
    if (!buffer->count)
        return (struct cursor){0};
    return (struct cursor){.at = buffer->items, .end = buffer->items + buffer->count};
}

void buffer_put(byte_buffer *buffer, const void *bytes, size_t count)
{
    if (!count)
        return;
    vec_reserve(buffer, buffer->count + count);
    memcpy(buffer->items + buffer->count, bytes, count);
    buffer->count += count;
}

void buffer_put_number(byte_buffer *buffer, uint64_t value)
{
    vec_reserve(buffer, buffer->count + HL_VARINT_MAX_BYTES);
    buffer->count = (size_t)(hl_varint_put(buffer->items + buffer->count, value) - buffer->items);
}

void buffer_put_text(byte_buffer *buffer, struct text text)
{
    size_t length = text.length < HL_MAX_TEXT_BYTES ? text.length : HL_MAX_TEXT_BYTES;
    buffer_put_number(buffer, length);
    buffer_put(buffer, text.bytes, length);
}

size_t buffer_begin_record(byte_buffer *buffer, unsigned tag)
{
    vec_push(buffer, (uint8_t)tag);
    return buffer->count;
}

void buffer_end_record(byte_buffer *buffer, size_t start)
{
    uint8_t prefix[HL_VARINT_MAX_BYTES];
    size_t length = buffer->count - start;
    size_t prefix_bytes = (size_t)(hl_varint_put(prefix, length) - prefix);
    vec_reserve(buffer, buffer->count + prefix_bytes);
    memmove(buffer->items + start + prefix_bytes, buffer->items + start, length);
    memcpy(buffer->items + start, prefix, prefix_bytes);
    buffer->count += prefix_bytes;
}
