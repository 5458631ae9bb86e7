/* The one bounds-checked cursor for all input, and the buffer for all output. */
#ifndef TRACE_BYTES_H
#define TRACE_BYTES_H

#include "base/vec.h"
#include "trace/record.h"

/* Once a read has failed, `failed` stays set and later reads give 0. */
struct cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline bool cursor_has_more(const struct cursor *cursor)
{
    return cursor->at < cursor->end;
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->failed = true;
    cursor->at = cursor->end;
}

/* Fails on a number above `most`. */
static inline uint64_t cursor_bounded(struct cursor *cursor, uint64_t most)
{
    uint64_t value = 0;
    if (hl_varint_get(&cursor->at, cursor->end, &value) && value <= most)
        return value;
    cursor_fail(cursor);
    return 0;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_bounded(cursor, UINT64_MAX);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_bounded(cursor, UINT32_MAX);
}

/* Points into the input, so no NUL follows. */
static inline struct text cursor_text(struct cursor *cursor)
{
    uint64_t length = cursor_u64(cursor);
    if (length > (uint64_t)(cursor->end - cursor->at)) {
        cursor_fail(cursor);
        length = 0;
    }
    struct text text = {(const char *)cursor->at, length};
    cursor->at += length;
    return text;
}

/* Takes the next record. False at the end, or with `failed` set if it runs past the end. */
static inline bool cursor_record(struct cursor *cursor, unsigned *tag, struct cursor *fields)
{
    if (!cursor_has_more(cursor))
        return false;
    *tag = *cursor->at++;
    struct text body = cursor_text(cursor);
    *fields = (struct cursor){.at = (const uint8_t *)body.bytes, .end = cursor->at};
    return !cursor->failed;
}

typedef VEC(uint8_t) byte_buffer;

struct cursor buffer_cursor(const byte_buffer *buffer);
void buffer_put(byte_buffer *buffer, const void *bytes, size_t count);
void buffer_put_number(byte_buffer *buffer, uint64_t value);
/* Cuts the text to HL_MAX_TEXT_BYTES. */
void buffer_put_text(byte_buffer *buffer, struct text text);
/* Put a record's fields between these two, and pass the second what the first returned. */
size_t buffer_begin_record(byte_buffer *buffer, unsigned tag);
void buffer_end_record(byte_buffer *buffer, size_t start);

/* Null gives an empty text. */
static inline struct text text_of(const char *string)
{
    return (struct text){string, string ? strlen(string) : 0};
}

#endif
