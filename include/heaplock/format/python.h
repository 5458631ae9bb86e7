/* Where CPython keeps its frames. The recorder reads them in the process, and the sampler from
 * outside. */
#ifndef HEAPLOCK_FORMAT_PYTHON_H
#define HEAPLOCK_FORMAT_PYTHON_H

#include "trace.h"

#include <stdbool.h>
#include <stddef.h>

/* Offsets in bytes, of those fields that move between versions. */
struct hl_python_layout {
    uint8_t minor_version;
    uint8_t state_top; /* in PyThreadState: its innermost _PyCFrame, or from 3.13 its frame */
    uint8_t cframe_frame, frame_code, frame_previous;
    uint8_t code_first_line, code_first_traceable, code_instructions;
    uint8_t ascii_data, unicode_data;
};

/* And those that do not. */
enum {
    HL_PYTHON_OBJECT_TYPE = 8,
    HL_PYTHON_OBJECT_LENGTH = 16,
    HL_PYTHON_BYTES_DATA = 32,
    HL_PYTHON_UNICODE_STATE = 32,
    HL_PYTHON_CFRAME_PREVIOUS = 16, /* 3.11 */
    HL_PYTHON_FRAME_INSTRUCTION = 56,
    HL_PYTHON_FRAME_OWNER = 70, /* from 3.12 */
    HL_PYTHON_CODE_FILE = 112,
    HL_PYTHON_CODE_QUALIFIED_NAME = 128,
    HL_PYTHON_CODE_LINE_TABLE = 136,
};

enum { HL_PYTHON_OWNED_BY_C_STACK = 3, HL_PYTHON_CODE_UNIT_BYTES = 2 };

/* Null for an unknown version of Python 3. */
static inline const struct hl_python_layout *hl_python_layout(unsigned minor_version)
{
    static const struct hl_python_layout layouts[] = {
        {.minor_version = 11,
         .state_top = 56,
         .cframe_frame = 8,
         .frame_code = 32,
         .frame_previous = 48,
         .code_first_line = 72,
         .code_first_traceable = 168,
         .code_instructions = 184,
         .ascii_data = 48,
         .unicode_data = 72},
        {.minor_version = 12,
         .state_top = 56,
         .cframe_frame = 0,
         .frame_code = 0,
         .frame_previous = 8,
         .code_first_line = 68,
         .code_first_traceable = 176,
         .code_instructions = 192,
         .ascii_data = 40,
         .unicode_data = 56},
        {.minor_version = 13,
         .state_top = 72,
         .frame_code = 0,
         .frame_previous = 8,
         .code_first_line = 68,
         .code_first_traceable = 184,
         .code_instructions = 200,
         .ascii_data = 40,
         .unicode_data = 56},
    };

    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].minor_version == minor_version)
            return &layouts[i];
    return NULL;
}

/* How a string object holds its characters. */
struct hl_python_text {
    size_t width, offset; /* of each, and of the first in the object */
    bool is_elsewhere;    /* at that offset is only a pointer to them */
};

static inline struct hl_python_text hl_python_text(const struct hl_python_layout *layout,
                                                   const char *string)
{
    uint8_t state = (uint8_t)string[HL_PYTHON_UNICODE_STATE];
    bool is_compact = state >> 5 & 1, is_ascii = state >> 6 & 1;
    return (struct hl_python_text){
        state >> 2 & 7, is_compact && is_ascii ? layout->ascii_data : layout->unicode_data,
        !is_compact};
}

static inline char *hl_python_put_character(char *out, uint32_t character)
{
    static const uint8_t first_bits[] = {0, 0xc0, 0xe0, 0xf0};
    bool is_escaped_byte = character >= 0xdc80 && character <= 0xdcff;
    int following =
        is_escaped_byte ? 0 : (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *out++ = (char)(first_bits[following] | character >> 6 * following);
    while (following--)
        *out++ = (char)(0x80 | (character >> 6 * following & 0x3f));
    return out;
}

/* Python's own conversion to UTF-8 allocates, and needs the GIL. */
static inline void hl_python_to_utf8(const void *in, size_t width, size_t length,
                                     char out[HL_MAX_TEXT_BYTES])
{
    const char *last_start = out + HL_MAX_TEXT_BYTES - sizeof(uint32_t) - 1;
    for (size_t i = 0; in && i < length && out <= last_start; i++)
        out = hl_python_put_character(out, width == 4   ? ((const uint32_t *)in)[i]
                                           : width == 2 ? ((const uint16_t *)in)[i]
                                                        : ((const uint8_t *)in)[i]);
    *out = '\0';
}

/* Of the entry that starts at `table[at]`. */
static inline int64_t hl_python_line_change(const uint8_t *table, size_t at, size_t end)
{
    enum { ONE_LINE = 10, NO_COLUMNS = 13, NO_LOCATION = 15, GOES_ON = 64 };
    unsigned form = table[at] >> 3 & 15;
    if (form < NO_COLUMNS || form == NO_LOCATION)
        return form >= ONE_LINE && form < NO_COLUMNS ? form - ONE_LINE : 0;
    uint64_t number = 0;
    for (unsigned shift = 0; ++at < end && shift < 32; shift += 6) {
        number |= (uint64_t)(table[at] % GOES_ON) << shift;
        if (!(table[at] & GOES_ON))
            break;
    }
    return number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
}

/* A place in a line table. At its start, the line is the code's first. */
struct hl_python_cursor {
    size_t at, offset; /* of the next entry, in the table and in the code */
    int64_t line;
};

/* Moves on to an offset in the code. An instruction without a location of its own gets the line
 * before it. */
static inline uint32_t hl_python_line(struct hl_python_cursor *cursor, const uint8_t *table,
                                      size_t end, size_t offset)
{
    while (cursor->at < end) {
        int64_t line = cursor->line + hl_python_line_change(table, cursor->at, end);
        size_t next_offset =
            cursor->offset + (size_t)((table[cursor->at] & 7) + 1) * HL_PYTHON_CODE_UNIT_BYTES;
        if (next_offset > offset)
            return line > 0 ? (uint32_t)line : 0;
        cursor->line = line;
        cursor->offset = next_offset;
        while (++cursor->at < end && table[cursor->at] < 0x80)
            continue;
    }
    return 0;
}

#endif
