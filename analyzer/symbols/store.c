#include "symbols/store.h"

#include "base/id_map.h"
#include "base/output_file.h"
#include "heaplock/system_path.h"
#include "symbols/symbols_file.h"
#include "trace/pack.h"
#include "trace/reader.h"

struct collector {
    struct symbols *symbols;
    VEC(struct symbol_module *) modules; /* of the image being read, by id less one */
    bool is_in_events;
};

static void collect_record(void *context, const struct record *record)
{
    struct collector *collector = context;
    if (record->tag == HL_RECORD_MODULE)
        vec_push(&collector->modules,
                 (collector->is_in_events ? symbols_sampled_module
                                          : symbols_module)(collector->symbols, &record->module));
    else if (record->tag == HL_RECORD_FRAME && record->frame.module)
        module_note_frame(collector->symbols, collector->modules.items[record->frame.module - 1],
                          &record->frame);
    else if (record->tag == HL_RECORD_LOCK && record->lock.origin == HL_LOCK_GLOBAL &&
             record->lock.place)
        module_entry(collector->modules.items[record->lock.place - 1], SYMBOL_DATA,
                     record->lock.offset);
}

static bool collect_addresses(struct symbols *symbols, struct capture *capture, struct error *error)
{
    const uint64_t wanted =
        RECORD_BIT(HL_RECORD_MODULE) | RECORD_BIT(HL_RECORD_FRAME) | RECORD_BIT(HL_RECORD_LOCK);
    struct collector collector = {.symbols = symbols};
    bool read = true;
    vec_each (image, &capture->images) {
        collector.modules.count = 0;
        read = read && image_read(capture, image, wanted, collect_record, &collector, error);
    }
    collector.modules.count = 0;
    collector.is_in_events = true;
    read = read && events_read(capture, collect_record, &collector, error);
    vec_free(&collector.modules);
    return read;
}

struct name_lister {
    text_list *names;
    struct id_map listed;
};

static bool list_name(void *context, const char *name)
{
    struct name_lister *lister = context;
    uint32_t id = (uint32_t)lister->names->count + 1;
    if (id_map_intern(&lister->listed, pool_index(name), id) == id)
        vec_push(lister->names, name);
    return true;
}

static bool list_file(void *context, const char *path)
{
    return hl_path_is_system(path) || list_name(context, path);
}

/* Lets `check` tell an idle function or file from a mistyped one after the binary has gone. The
 * system's binaries stay where they are, and a large one would cost too much. */
static void list_functions(struct symbols *symbols, struct symbol_module *module)
{
    if (!module->seen || hl_path_is_system(symbol_module_path(module)) ||
        (module->functions_stored && !module_binary_knows_more(symbols, module)))
        return;
    struct binary *binary = module_binary(symbols, module);
    if (binary->detail == HL_DETAIL_NONE || !binary_is_small(binary))
        return;
    struct name_lister lister = {.names = &module->functions};
    module->functions.count = module->source_files.count = 0;
    module->functions_stored = binary_each_function(binary, list_name, &lister);
    lister.names = &module->source_files;
    binary_each_file(binary, list_file, &lister);
    id_map_free(&lister.listed);
}

static struct module_summary summarise(const struct symbol_module *module)
{
    struct module_summary summary = {.path = xstrdup(symbol_module_path(module)),
                                     .build_id = build_id_to_hex(module->record.build_id),
                                     .detail = module->stored_detail
                                                   ?: module->has_exports ? HL_DETAIL_EXPORTS
                                                                          : HL_DETAIL_NONE,
                                     .is_perf_map = module->kind == CODE_JIT};
    vec_each (listed, &module->entries[SYMBOL_CODE]) {
        const struct symbol_entry *entry = *listed;
        summary.addresses++;
        summary.unnamed += !entry->exported && (!entry->code || !entry->code->named);
    }
    const struct binary *binary = module->binary;
    if (binary && summary.detail < module->best_detail) {
        const char *problem = module->stored_detail ? module->dwarf_problem : binary->problem;
        summary.problem = problem && module_was_a_file(&module->record) ? xstrdup(problem) : NULL;
        summary.fetch_errno = binary->fetch_errno;
    }
    return summary;
}

void module_summaries_free(module_summaries *summaries)
{
    vec_each (summary, summaries) {
        free(summary->path);
        free(summary->build_id);
        free(summary->problem);
    }
    vec_free(summaries);
}

static void resolve_module(struct symbols *symbols, struct symbol_module *module,
                           module_summaries *summaries)
{
    /* In address order a function is demangled once, and the file comes out smaller. */
    module_sort_code(module);
    for (enum symbol_kind kind = 0; kind < SYMBOL_KINDS; kind++)
        vec_each (entry, &module->entries[kind])
            entry_resolve(symbols, module, kind, *entry);
    list_functions(symbols, module);
    if (module->binary && module->binary->detail > module->stored_detail)
        module->stored_detail = module->binary->detail;
    if (summaries && (module->entries[SYMBOL_CODE].count || module->entries[SYMBOL_DATA].count))
        vec_push(summaries, summarise(module));
    binary_close(module->binary);
    module->binary = NULL;
}

/* Where names may come from, besides this machine's files. Either may be null. */
struct further_sources {
    struct debuginfod *servers;
    const struct kept_files *kept;
};

static bool make_symbols_file(struct capture *capture, struct further_sources sources,
                              module_summaries *summaries, byte_buffer *file, struct error *error)
{
    struct symbols *symbols = symbols_open(capture, error);
    bool collected = symbols && collect_addresses(symbols, capture, error);
    if (collected) {
        symbols->servers = sources.servers;
        symbols->search.kept = sources.kept;
        hash_each (module, symbols->modules)
            resolve_module(symbols, module, summaries);
        *file = symbols_file_encode(symbols);
    }
    symbols_close(symbols);
    return collected;
}

static bool write_symbols_file(const char *capture_path, const byte_buffer *file,
                               struct error *error)
{
    char *path = xasprintf("%s/" HL_SYMBOLS_FILE, capture_path);
    struct output_file output;
    bool opened = output_open(&output, path, OUTPUT_REPLACE | OUTPUT_PRIVATE, error);
    free(path);
    if (!opened)
        return false;
    fwrite(file->items, 1, file->count, output.stream);
    return output_commit(&output, error);
}

static bool store(struct capture *capture, struct further_sources sources,
                  module_summaries *summaries, struct error *error)
{
    byte_buffer file = {0};
    bool stored = make_symbols_file(capture, sources, summaries, &file, error) &&
                  (capture->packed || write_symbols_file(capture->path, &file, error));
    vec_free(&file);
    return stored;
}

bool symbols_refresh(struct capture *capture, struct debuginfod *servers,
                     module_summaries *summaries, struct error *error)
{
    return store(capture, (struct further_sources){.servers = servers}, summaries, error);
}

bool symbols_store(const char *capture_path, const struct kept_files *kept, struct error *error)
{
    struct capture *capture = capture_open(capture_path, error);
    bool stored = capture && store(capture, (struct further_sources){.kept = kept}, NULL, error);
    capture_close(capture);
    return stored;
}

bool capture_pack(struct capture *capture, FILE *out, struct error *error)
{
    byte_buffer file = {0};
    bool packed = make_symbols_file(capture, (struct further_sources){0}, NULL, &file, error) &&
                  pack_write(capture, &file, out, error);
    vec_free(&file);
    return packed;
}
