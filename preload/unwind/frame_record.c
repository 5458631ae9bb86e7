#include "unwind/frame_record.h"

#include "unwind/rule.h"

#include <string.h>

uint32_t frame_record_put(const struct frame_fields *fields)
{
    if (stream_next_id(HL_ID_FRAME) >> RULE_FRAME_BITS)
        recording_fail(HL_FAILURE_ID_LIMIT, 0);
    const char *symbol = fields->symbol ?: "", *file = fields->file ?: "";
    size_t symbol_bytes = strnlen(symbol, HL_MAX_TEXT_BYTES + 1);
    size_t file_bytes = strnlen(file, HL_MAX_TEXT_BYTES);
    if (symbol_bytes > HL_MAX_TEXT_BYTES)
        symbol_bytes = 0; /* a mangled name is of no use once cut */
    uint8_t *out =
        stream_begin(HL_RECORD_FRAME, 6 * HL_VARINT_MAX_BYTES + symbol_bytes + file_bytes);
    if (!out)
        return 0;
    out = hl_varint_put(hl_varint_put(out, fields->module), fields->address);
    out = stream_add_text(hl_varint_put(out, fields->function), symbol, symbol_bytes);
    if (fields->file)
        out = stream_add_text(hl_varint_put(out, fields->line), file, file_bytes);
    stream_end(out);
    return stream_take_ids(HL_ID_FRAME, 1);
}
