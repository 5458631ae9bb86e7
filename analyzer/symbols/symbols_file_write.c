#include "symbols/symbols_file.h"
#include "trace/chunk_writer.h"

struct file_writer {
    byte_buffer strings, records; /* apart, since each compresses better among its own kind */
    uint32_t *string_ids;         /* by pool index */
    uint32_t string_count;
};

static void put_text_record(byte_buffer *out, unsigned tag, const char *text)
{
    size_t start = buffer_begin_record(out, tag);
    buffer_put_text(out, text_of(text));
    buffer_end_record(out, start);
}

static void put_string(struct file_writer *writer, const char *string)
{
    uint32_t none = 0, *id = string ? &writer->string_ids[pool_index(string)] : &none;
    if (string && !*id) {
        *id = ++writer->string_count;
        put_text_record(&writer->strings, HL_SYMBOLS_STRING, string);
    }
    buffer_put_number(&writer->records, *id);
}

static void put_code(struct file_writer *writer, const struct code_symbol *code, uint64_t change)
{
    byte_buffer *out = &writer->records;
    size_t start = buffer_begin_record(out, HL_SYMBOLS_CODE);
    buffer_put_number(out, hl_zigzag(change));
    buffer_put_number(out, code->count);
    for (uint32_t i = 0; i < code->count; i++) {
        put_string(writer, code->frames[i].function);
        put_string(writer, code->frames[i].file);
        buffer_put_number(out, code->frames[i].line);
    }
    buffer_end_record(out, start);
}

static void put_data(struct file_writer *writer, const struct symbol_entry *entry)
{
    byte_buffer *out = &writer->records;
    size_t start = buffer_begin_record(out, HL_SYMBOLS_DATA);
    buffer_put_number(out, entry->address);
    put_string(writer, entry->data.name);
    buffer_put_number(out, entry->data.offset);
    buffer_put_number(out, entry->data.size);
    buffer_end_record(out, start);
}

static void put_module(struct file_writer *writer, const struct symbol_module *module)
{
    byte_buffer *out = &writer->records;
    size_t start = buffer_begin_record(out, HL_SYMBOLS_MODULE);
    buffer_put_text(out, module->record.path);
    buffer_put_text(out, module->record.build_id);
    buffer_put_number(out, module->record.file_bytes);
    buffer_put_number(out, module->record.mtime_ns);
    buffer_put_number(out, module->stored_detail);
    buffer_put_text(out, text_of(module->dwarf_problem ?: ""));
    buffer_end_record(out, start);

    uint64_t address = 0;
    vec_each (listed, &module->entries[SYMBOL_CODE]) {
        const struct symbol_entry *entry = *listed;
        if (!entry->known)
            continue;
        put_code(writer, entry->code, entry->address - address);
        address = entry->address;
    }
    vec_each (entry, &module->entries[SYMBOL_DATA])
        if ((*entry)->known)
            put_data(writer, *entry);
    if (!module->functions_stored)
        return;
    vec_each (name, &module->functions)
        put_text_record(out, HL_SYMBOLS_FUNCTION, *name);
    vec_each (path, &module->source_files)
        put_text_record(out, HL_SYMBOLS_SOURCE_FILE, *path);
    buffer_end_record(out, buffer_begin_record(out, HL_SYMBOLS_ALL_FUNCTIONS));
}

byte_buffer symbols_file_encode(struct symbols *symbols)
{
    struct file_writer writer = {
        .string_ids = xcalloc(symbols->pool.index.texts.count + 1, sizeof(uint32_t))};
    hash_each (module, symbols->modules)
        if (module->stored_detail != HL_DETAIL_NONE)
            put_module(&writer, module);

    struct chunk_writer chunks = {0};
    chunk_put_file_header(&chunks, HL_FILE_SYMBOLS, 0, 0);
    chunk_put_records(&chunks, &writer.strings);
    chunk_put_records(&chunks, &writer.records);
    chunk_put_end(&chunks);
    byte_buffer file = chunks.out;
    chunks.out = (byte_buffer){0};
    chunk_writer_free(&chunks);
    vec_free(&writer.strings);
    vec_free(&writer.records);
    free(writer.string_ids);
    return file;
}
