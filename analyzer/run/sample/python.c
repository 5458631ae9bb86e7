#include "run/sample/python.h"

#include <heaplock/format/python.h>
#include <sys/param.h>
#include <zlib.h>

enum {
    MOST_FRAMES = 2048,
    MOST_KNOWN_FRAMES = 1 << 20,
    MOST_LINE_TABLE_BYTES = 1 << 22,
    OBJECT_HEAD_BYTES = 256
};

/* The start of an object. */
union head {
    char bytes[OBJECT_HEAD_BYTES];
    uint64_t words[OBJECT_HEAD_BYTES / sizeof(uint64_t)];
    int32_t numbers[OBJECT_HEAD_BYTES / sizeof(int32_t)];
};

static const struct hl_python_layout *layout_of(const struct python_reader *reader)
{
    return hl_python_layout((unsigned)reader->image->python_minor_version);
}

static uint64_t word_at(const struct python_reader *reader, uint64_t object, size_t offset)
{
    uint64_t word = 0;
    return object && live_memory_word(reader->memory, object + offset, &word) ? word : 0;
}

static bool is_on_c_stack(const struct python_reader *reader, uint64_t frame)
{
    size_t into_word = HL_PYTHON_FRAME_OWNER % sizeof frame;
    return (uint8_t)(word_at(reader, frame, HL_PYTHON_FRAME_OWNER - into_word) >> 8 * into_word) ==
           HL_PYTHON_OWNED_BY_C_STACK;
}

/* The link to the next group is on the native stack, so the snapshot shows if it was there then. */
static bool was_in_snapshot(const struct snapshot *snapshot, uint64_t link_address, uint64_t link)
{
    uint64_t copied = 0;
    return snapshot_word(snapshot, link_address, &copied)
               ? copied == link
               : link_address >= snapshot->registers.values[MACHINE_SP];
}

void python_read_frames(const struct python_reader *reader, uint64_t state,
                        const struct snapshot *snapshot, python_frames *frames)
{
    const struct hl_python_layout *layout = layout_of(reader);
    frames->count = 0;
    if (!layout)
        return;
    bool has_cframes = layout->minor_version == 11;
    size_t link_offset = has_cframes ? HL_PYTHON_CFRAME_PREVIOUS : layout->frame_previous;
    uint64_t group = word_at(reader, state, layout->state_top);
    uint64_t frame =
        layout->minor_version < 13 ? word_at(reader, group, layout->cframe_frame) : group;
    for (size_t left = MOST_FRAMES; frame && left; left--) {
        size_t first = frames->count;
        uint64_t link = has_cframes ? word_at(reader, group, link_offset) : 0;
        uint64_t end = word_at(reader, link, layout->cframe_frame);
        for (; frame && frame != end && left > 1 && (has_cframes || !is_on_c_stack(reader, frame));
             left--) {
            vec_push(frames,
                     (struct python_frame){0, word_at(reader, frame, layout->frame_code),
                                           word_at(reader, frame, HL_PYTHON_FRAME_INSTRUCTION)});
            frame = word_at(reader, frame, layout->frame_previous);
        }
        if (!has_cframes) {
            group = frame;
            end = link = word_at(reader, group, link_offset);
        }
        if (!was_in_snapshot(snapshot, group + link_offset, link))
            frames->count = first;
        for (size_t i = first; i < frames->count; i++)
            frames->items[i].group = group;
        group = link;
        frame = end;
    }
}

static union head read_head(const struct python_reader *reader, uint64_t object, size_t bytes)
{
    union head head = {0};
    live_memory_read(reader->memory, object, &head, bytes);
    return head;
}

static uint64_t word_in(const union head *head, size_t offset)
{
    return head->words[offset / sizeof *head->words];
}

static bool read_string(const struct python_reader *reader, uint64_t string,
                        char out[HL_MAX_TEXT_BYTES])
{
    union head head = read_head(reader, string, layout_of(reader)->unicode_data + sizeof string);
    struct hl_python_text text = hl_python_text(layout_of(reader), head.bytes);
    uint32_t characters[HL_MAX_TEXT_BYTES];
    size_t length = MIN(word_in(&head, HL_PYTHON_OBJECT_LENGTH), COUNT_OF(characters));
    if (!text.width || text.width > sizeof *characters ||
        live_memory_read(reader->memory,
                         text.is_elsewhere ? word_in(&head, text.offset) : string + text.offset,
                         characters, length * text.width) != length * text.width)
        return false;
    hl_python_to_utf8(characters, text.width, length, out);
    return true;
}

static uint32_t read_line(const struct python_reader *reader, uint64_t table, int32_t first_line,
                          size_t offset)
{
    size_t length = MIN(word_at(reader, table, HL_PYTHON_OBJECT_LENGTH), MOST_LINE_TABLE_BYTES);
    uint8_t *bytes = xcalloc(1, length);
    length = live_memory_read(reader->memory, table + HL_PYTHON_BYTES_DATA, bytes, length);
    uint32_t line =
        hl_python_line(&(struct hl_python_cursor){.line = first_line}, bytes, length, offset);
    free(bytes);
    return line;
}

uint32_t python_frame_id(const struct python_reader *reader, const struct python_frame *frame)
{
    const struct hl_python_layout *layout = layout_of(reader);
    union head code = read_head(reader, frame->code, layout->code_instructions);
    int64_t offset = (int64_t)(frame->instruction - frame->code - layout->code_instructions);
    int32_t first_line = code.numbers[layout->code_first_line / sizeof first_line];
    if (word_in(&code, HL_PYTHON_OBJECT_TYPE) != reader->image->python_code_type ||
        offset < (int64_t)HL_PYTHON_CODE_UNIT_BYTES *
                     code.numbers[layout->code_first_traceable / sizeof first_line] ||
        (uint64_t)offset / HL_PYTHON_CODE_UNIT_BYTES >= word_in(&code, HL_PYTHON_OBJECT_LENGTH))
        return 0;
    /* Other code may come to have the same address. */
    uint64_t parts[] = {word_in(&code, HL_PYTHON_CODE_QUALIFIED_NAME),
                        word_in(&code, HL_PYTHON_CODE_FILE),
                        word_in(&code, HL_PYTHON_CODE_LINE_TABLE), (uint64_t)first_line};
    uint64_t key = frame->instruction ^ crc32(0, (const uint8_t *)parts, sizeof parts) << 32;
    uint32_t id = id_map_find(reader->known_frames, key);
    char name[HL_MAX_TEXT_BYTES], file[HL_MAX_TEXT_BYTES];
    if (id || !read_string(reader, parts[0], name) || !read_string(reader, parts[1], file))
        return id;
    if (reader->known_frames->count >= MOST_KNOWN_FRAMES)
        id_map_free(reader->known_frames);
    id = sample_log_frame(
        reader->log,
        (struct frame_record){.address = HL_FRAME_PYTHON,
                              .symbol = text_of(name),
                              .line = read_line(reader, parts[2], first_line, (size_t)offset),
                              .file = text_of(file)});
    return id ? id_map_intern(reader->known_frames, key, id) : 0;
}
