#include "symbols/symbols_file.h"
#include "trace/source.h"

struct file_reader {
    struct symbols *symbols;
    struct source_file file;
    text_list strings;
    struct symbol_module *module;
    uint64_t address;
};

static const char *read_text(struct file_reader *reader, struct cursor *fields)
{
    return pool_intern(&reader->symbols->pool, cursor_text(fields));
}

static const char *read_string(const struct file_reader *reader, struct cursor *fields)
{
    uint64_t id = cursor_bounded(fields, reader->strings.count);
    return id ? reader->strings.items[id - 1] : NULL;
}

static void read_module(struct file_reader *reader, struct cursor *fields)
{
    struct module_record record;
    record.path = cursor_text(fields);
    record.build_id = cursor_text(fields);
    record.file_bytes = cursor_u64(fields);
    record.mtime_ns = cursor_u64(fields);
    enum hl_symbol_detail detail = cursor_bounded(fields, HL_DETAIL_LINES);
    const char *problem = cursor_has_more(fields) ? read_text(reader, fields) : "";
    if (record.path.length > HL_MAX_TEXT_BYTES || record.build_id.length > HL_MAX_TEXT_BYTES)
        cursor_fail(fields);
    if (fields->failed)
        return;
    reader->module = module_intern(reader->symbols, &record);
    reader->module->stored_detail = detail;
    reader->module->dwarf_problem = *problem ? problem : NULL;
    reader->address = 0;
}

static void read_code(struct file_reader *reader, struct cursor *fields)
{
    source_frames *frames = &reader->symbols->scratch;
    reader->address += hl_unzigzag(cursor_u64(fields));
    uint64_t count = cursor_bounded(fields, HL_MAX_STACK_DEPTH);
    for (frames->count = 0; frames->count < count;) {
        struct source_frame frame;
        frame.function = read_string(reader, fields);
        frame.file = read_string(reader, fields);
        frame.line = cursor_u32(fields);
        if (!frame.function && frames->count)
            break;
        vec_push(frames, frame);
    }
    if (!count || frames->count < count)
        cursor_fail(fields);
    if (!fields->failed)
        entry_set_frames(module_entry(reader->module, SYMBOL_CODE, reader->address), frames);
}

static void read_data(struct file_reader *reader, struct cursor *fields)
{
    uint64_t address = cursor_u64(fields);
    struct data_symbol data;
    data.name = read_string(reader, fields);
    data.offset = cursor_u64(fields);
    data.size = cursor_u64(fields);
    if (fields->failed)
        return;
    struct symbol_entry *entry = module_entry(reader->module, SYMBOL_DATA, address);
    entry->data = data;
    entry->known = true;
}

static bool read_record(struct file_reader *reader, unsigned tag, struct cursor fields)
{
    if (tag == HL_SYMBOLS_STRING)
        vec_push(&reader->strings, read_text(reader, &fields));
    else if (tag == HL_SYMBOLS_MODULE)
        read_module(reader, &fields);
    else if (reader->module && tag == HL_SYMBOLS_CODE)
        read_code(reader, &fields);
    else if (reader->module && tag == HL_SYMBOLS_DATA)
        read_data(reader, &fields);
    else if (reader->module && tag == HL_SYMBOLS_FUNCTION)
        vec_push(&reader->module->functions, read_text(reader, &fields));
    else if (reader->module && tag == HL_SYMBOLS_SOURCE_FILE)
        vec_push(&reader->module->source_files, read_text(reader, &fields));
    else if (reader->module && tag == HL_SYMBOLS_ALL_FUNCTIONS)
        reader->module->functions_stored = true;
    else
        return tag >= HL_RECORD_FIRST_OPTIONAL;
    return !fields.failed;
}

/* Past a gap, string ids and addresses would be out of step and give wrong names. */
static bool read_chunk(void *context, struct cursor records, uint64_t lost_bytes)
{
    struct file_reader *reader = context;
    struct cursor fields;
    unsigned tag = 0;
    bool sound = !lost_bytes;
    while (sound && cursor_record(&records, &tag, &fields))
        sound = read_record(reader, tag, fields);
    if (sound && !records.failed)
        return true;
    source_note_damage(&reader->file, "a record of type %u is invalid", tag);
    return false;
}

bool symbols_file_read(struct symbols *symbols, struct capture *capture, struct error *error)
{
    struct file_reader reader = {.symbols = symbols};
    if (!source_open(&reader.file, capture, HL_FILE_SYMBOLS, NULL, error))
        return false;
    source_each_chunk(&reader.file, read_chunk, &reader);
    source_close(&reader.file);
    vec_free(&reader.strings);
    if (reader.file.damage[0])
        capture_add_loss(capture, "%s: %s; the names it lost come from the binaries, if unchanged",
                         reader.file.name.text, reader.file.damage);
    return true;
}
