#include "symbols/module.h"

static struct text put_with_nul(byte_buffer *key, struct text text)
{
    struct text copy = {(const char *)key->items + key->count, text.length};
    buffer_put(key, text.bytes, text.length);
    vec_push(key, 0);
    return copy;
}

/* The same record, with its texts in the key. */
static struct module_record make_key(byte_buffer *key, struct module_record record)
{
    const uint64_t numbers[] = {record.file_bytes, record.mtime_ns, record.path.length};
    vec_reserve(key, sizeof numbers + record.path.length + record.build_id.length + 2);
    buffer_put(key, numbers, sizeof numbers);
    record.path = put_with_nul(key, record.path);
    record.build_id = put_with_nul(key, record.build_id);
    return record;
}

struct symbol_module *module_intern(struct symbols *symbols, const struct module_record *record)
{
    byte_buffer key = {0};
    struct module_record copy = make_key(&key, *record);
    struct symbol_module *module = NULL;
    HASH_FIND(hh, symbols->modules, key.items, key.count, module);
    if (module) {
        vec_free(&key);
        return module;
    }
    module = xcalloc(1, sizeof *module);
    module->record = copy;
    module->key = key;
    module->best_detail = binary_best_detail(&copy);
    module->kind = module_is_perf_map(&copy) ? CODE_JIT : CODE_NATIVE;
    HASH_ADD_KEYPTR(hh, symbols->modules, key.items, key.count, module);
    return module;
}

struct symbol_entry *module_entry(struct symbol_module *module, enum symbol_kind kind,
                                  uint64_t address)
{
    uint32_t fresh = (uint32_t)module->entries[kind].count + 1;
    uint32_t place = id_map_intern(&module->places[kind], address, fresh);
    if (place == fresh) {
        struct symbol_entry *entry = xcalloc(1, sizeof *entry);
        entry->address = address;
        vec_push(&module->entries[kind], entry);
    }
    return module->entries[kind].items[place - 1];
}

void module_sort_code(struct symbol_module *module)
{
    typeof(module->entries[0]) unsorted = module->entries[SYMBOL_CODE], sorted = {0};
    range_index order = {0};
    for (uint32_t i = 0; i < unsorted.count; i++)
        vec_push(&order, (struct range){.start = unsorted.items[i]->address, .value = i});
    range_index_sort(&order);
    id_map_free(&module->places[SYMBOL_CODE]);
    vec_each (range, &order) {
        vec_push(&sorted, unsorted.items[range->value]);
        id_map_intern(&module->places[SYMBOL_CODE], range->start, (uint32_t)sorted.count);
    }
    module->entries[SYMBOL_CODE] = sorted;
    vec_free(&unsorted);
    vec_free(&order);
}

void module_note_frame(struct symbols *symbols, struct symbol_module *module,
                       const struct frame_record *frame)
{
    struct symbol_entry *entry = module_entry(module, SYMBOL_CODE, frame->address);
    entry->is_on_a_stack = true;
    if (module->kind == CODE_JIT)
        entry->perf_map_bytes = frame->perf_map_bytes;
    else if (frame->into_function && frame->into_function - 1 <= frame->address)
        entry->into_function = frame->into_function;
    if (frame->symbol.length && !entry->exported) {
        entry->exported = pool_intern(&symbols->pool, frame->symbol);
        module->has_exports = true;
    }
}

void entry_set_frames(struct symbol_entry *entry, const source_frames *frames)
{
    size_t frame_bytes = frames->count * sizeof *frames->items;
    free(entry->code);
    entry->code = xcalloc(1, sizeof *entry->code + frame_bytes);
    entry->code->count = (uint32_t)frames->count;
    entry->code->named = frames->items[0].function != NULL;
    memcpy(entry->code->frames, frames->items, frame_bytes);
    entry->known = true;
}

struct binary *module_binary(struct symbols *symbols, struct symbol_module *module)
{
    if (module->binary)
        return module->binary;
    module->binary = binary_open(&module->record, &symbols->pool, &symbols->search,
                                 module->entries[SYMBOL_CODE].count ? symbols->servers : NULL);
    if (module->binary->dwarf_problem || module->binary->detail == HL_DETAIL_LINES)
        module->dwarf_problem = module->binary->dwarf_problem;
    return module->binary;
}

bool module_binary_knows_more(struct symbols *symbols, struct symbol_module *module)
{
    return module->stored_detail < module->best_detail &&
           module->stored_detail < module_binary(symbols, module)->detail;
}

void entry_resolve(struct symbols *symbols, struct symbol_module *module, enum symbol_kind kind,
                   struct symbol_entry *entry)
{
    if (entry->known && !module_binary_knows_more(symbols, module))
        return;
    struct binary *binary = module_binary(symbols, module);
    if (binary->detail == HL_DETAIL_NONE)
        return;
    if (kind == SYMBOL_DATA) {
        struct data_symbol data = binary_data(binary, entry->address);
        if (data.name)
            entry->data = data;
        entry->known = true;
        return;
    }
    symbols->scratch.count = 0;
    binary_code(binary, entry->address, entry->perf_map_bytes, &symbols->scratch);
    if (!entry->known || symbols->scratch.items[0].function)
        entry_set_frames(entry, &symbols->scratch);
}

void module_free(struct symbol_module *module)
{
    for (int kind = 0; kind < SYMBOL_KINDS; kind++) {
        vec_each (entry, &module->entries[kind]) {
            free((*entry)->code);
            free(*entry);
        }
        vec_free(&module->entries[kind]);
        id_map_free(&module->places[kind]);
    }
    binary_close(module->binary);
    vec_free(&module->functions);
    vec_free(&module->source_files);
    vec_free(&module->key);
    free(module);
}
