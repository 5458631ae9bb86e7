#include "symbols/symbols.h"

#include "base/id_map.h"
#include "heaplock/system_path.h"
#include "symbols/demangle.h"
#include "symbols/symbols_file.h"

#include <sys/param.h>

enum { MAX_LIMITATIONS = 8 };

struct symbols *symbols_open(struct capture *capture, struct error *error)
{
    struct symbols *symbols = xcalloc(1, sizeof *symbols);
    symbols->pseudo = xcalloc(1, sizeof *symbols->pseudo);
    symbols->search.capture = capture;
    if (symbols_file_read(symbols, capture, error))
        return symbols;
    symbols_close(symbols);
    return NULL;
}

void symbols_close(struct symbols *symbols)
{
    if (!symbols)
        return;
    hash_free_all(symbols->modules, module_free);
    module_free(symbols->pseudo);
    file_search_free(&symbols->search);
    pool_free(&symbols->pool);
    vec_free(&symbols->limitations);
    vec_free(&symbols->scratch);
    free(symbols);
}

struct symbol_module *symbols_module(struct symbols *symbols, const struct module_record *record)
{
    struct symbol_module *module = module_intern(symbols, record);
    module->seen = true;
    return module;
}

/* How far from being the same file they are; UINT64_MAX if they cannot be. A perf map's time is
 * only about that of its process's start. */
static uint64_t distance_between(const struct module_record *a, const struct module_record *b)
{
    if (module_is_perf_map(a))
        return texts_are_equal(a->path, b->path)
                   ? MAX(a->mtime_ns, b->mtime_ns) - MIN(a->mtime_ns, b->mtime_ns)
                   : UINT64_MAX;
    bool is_same = a->build_id.length ? texts_are_equal(a->build_id, b->build_id)
                                      : a->file_bytes && a->file_bytes == b->file_bytes &&
                                            a->mtime_ns == b->mtime_ns;
    return is_same ? !texts_are_equal(a->path, b->path) : UINT64_MAX;
}

struct symbol_module *symbols_sampled_module(struct symbols *symbols,
                                             const struct module_record *record)
{
    struct symbol_module *nearest = NULL;
    uint64_t least = UINT64_MAX;
    hash_each (module, symbols->modules) {
        uint64_t distance = module->seen ? distance_between(record, &module->record) : UINT64_MAX;
        nearest = distance < least ? module : nearest;
        least = MIN(least, distance);
    }
    return nearest ?: symbols_module(symbols, record);
}

const char *symbol_module_path(const struct symbol_module *module)
{
    return module->record.path.bytes;
}

static struct code_place python_place(struct symbols *symbols, const struct frame_record *frame)
{
    struct source_frame source = {pool_intern(&symbols->pool, frame->symbol),
                                  pool_intern(&symbols->pool, frame->file), frame->line};
    struct module_record file = {.path = text_of(source.file), .mtime_ns = UINT64_MAX};
    struct code_place place = {module_intern(symbols, &file),
                               id_pair(pool_index(source.function), source.line)};
    place.module->kind = CODE_PYTHON;
    struct symbol_entry *entry = module_entry(place.module, SYMBOL_CODE, place.address);
    if (!entry->settled)
        entry_set_frames(entry, &(source_frames){.items = &source, .count = 1});
    entry->is_on_a_stack = true;
    return place;
}

struct code_place symbols_frame(struct symbols *symbols, struct symbol_module *module,
                                const struct frame_record *frame)
{
    struct code_place place = {module, frame->address};
    if (module)
        module_note_frame(symbols, module, frame);
    else if (frame->address == HL_FRAME_PYTHON)
        place = python_place(symbols, frame);
    symbols->has_scripts |= place.module && place.module->kind != CODE_NATIVE;
    return place;
}

bool symbols_have_scripts(const struct symbols *symbols)
{
    return symbols->has_scripts;
}

/* One for each module. The phrase follows its path. */
static void add_note(struct symbols *symbols, struct symbol_module *module, const char *phrase)
{
    if (module->reported || !module_was_a_file(&module->record) ||
        symbols->limitations.count > MAX_LIMITATIONS)
        return;
    module->reported = true;
    char *sentence = symbols->limitations.count == MAX_LIMITATIONS
                         ? xstrdup("more binaries lack symbols than are listed here")
                         : xasprintf("%s %s", symbol_module_path(module), phrase);
    vec_push(&symbols->limitations, pool_take(&symbols->pool, sentence));
}

static void explain_missing_binary(struct symbols *symbols, struct symbol_module *module)
{
    char *phrase =
        xasprintf("%s, so %s: put the recorded build back or in a folder of HEAPLOCK_DEBUG_DIRS, "
                  "or record again",
                  module_binary(symbols, module)->problem,
                  module->has_exports ? "it has no lines, and no names but those it exports"
                                      : "some of its addresses have no name");
    add_note(symbols, module, phrase);
    free(phrase);
}

/* Stripped system libraries are the rule, so a note on those would be in every report. */
static void explain_no_name(struct symbols *symbols, struct symbol_module *module,
                            const struct symbol_entry *entry)
{
    enum hl_symbol_detail detail = module->binary ? module->binary->detail : HL_DETAIL_NONE;
    if (!entry->known)
        explain_missing_binary(symbols, module);
    else if (detail < HL_DETAIL_FUNCTIONS && module->stored_detail < HL_DETAIL_FUNCTIONS &&
             !hl_path_is_system(symbol_module_path(module)))
        add_note(symbols, module,
                 "is stripped, so some of its addresses have no name: build it with "
                 "-g, or name its debug folder in HEAPLOCK_DEBUG_DIRS");
}

static const char *name_by_offset(struct symbols *symbols, struct symbol_module *module,
                                  const struct symbol_entry *entry)
{
    const char *name = "";
    if (module != symbols->pseudo) {
        explain_no_name(symbols, module, entry);
        name = path_base_name(symbol_module_path(module));
    }
    return pool_take(&symbols->pool,
                     text_with_offset(*name ? name : UNKNOWN_CODE_NAME, entry->address));
}

static const char *name_pseudo_frame(struct symbols *symbols, uint64_t address)
{
    static const char *const names[] = {[HL_FRAME_GENERATED] = GENERATED_CODE_NAME,
                                        [HL_FRAME_OMITTED] = "[frames omitted]",
                                        [HL_FRAME_KERNEL] = KERNEL_NAME,
                                        [HL_FRAME_UNSAMPLED] = UNSAMPLED_NAME};
    const char *name = address < COUNT_OF(names) ? names[address] : NULL;
    return pool_intern(&symbols->pool, text_of(name ?: UNKNOWN_CODE_NAME));
}

static const char *name_without_binary(struct symbols *symbols, struct symbol_module *module,
                                       struct symbol_entry *entry)
{
    if (!module || module->kind == CODE_JIT)
        return name_pseudo_frame(symbols, module ? HL_FRAME_GENERATED : entry->address);
    if (!entry->exported)
        return name_by_offset(symbols, module, entry);
    if (!entry->known)
        explain_missing_binary(symbols, module);
    entry->code->named = true;
    return pool_take(&symbols->pool, demangle(entry->exported));
}

static const struct code_symbol *settle(struct symbols *symbols, struct symbol_module *module,
                                        struct symbol_entry *entry)
{
    if (entry->settled)
        return entry->code;
    if (module && module->kind != CODE_PYTHON)
        entry_resolve(symbols, module, SYMBOL_CODE, entry);
    if (module && module->dwarf_problem)
        add_note(symbols, module, module->dwarf_problem);
    if (!entry->code) {
        entry->code = xcalloc(1, sizeof *entry->code + sizeof *entry->code->frames);
        entry->code->count = 1;
    }
    struct code_symbol *code = entry->code;
    if (!code->named)
        code->frames[0].function = name_without_binary(symbols, module, entry);
    code->module = module && (code->named || module->kind != CODE_JIT) ? module : NULL;
    code->kind = code->module ? module->kind : CODE_NATIVE;
    code->address = entry->address;
    code->function_address = entry->address - (entry->into_function ? entry->into_function - 1 : 0);
    code->index = symbols->code_count++;
    entry->settled = true;
    return code;
}

const struct code_symbol *symbols_code(struct symbols *symbols, struct code_place place)
{
    return settle(symbols, place.module,
                  module_entry(place.module ?: symbols->pseudo, SYMBOL_CODE, place.address));
}

void symbols_each_code(struct symbols *symbols,
                       void (*visit)(void *context, const struct code_symbol *code), void *context)
{
    hash_each (module, symbols->modules)
        vec_each (entry, &module->entries[SYMBOL_CODE])
            if ((*entry)->is_on_a_stack)
                visit(context, settle(symbols, module, *entry));
}

const struct data_symbol *symbols_data(struct symbols *symbols, struct symbol_module *module,
                                       uint64_t address)
{
    struct symbol_module *owner = module ? module : symbols->pseudo;
    struct symbol_entry *entry = module_entry(owner, SYMBOL_DATA, address);
    if (!entry->settled && module)
        entry_resolve(symbols, module, SYMBOL_DATA, entry);
    if (!entry->data.name)
        entry->data = (struct data_symbol){.name = name_by_offset(symbols, owner, entry)};
    entry->settled = true;
    return &entry->data;
}

static bool each_name(struct symbols *symbols, bool of_files, name_visitor *visit, void *context)
{
    bool all_listed = true;
    hash_each (module, symbols->modules) {
        if (!module->seen || !module_was_a_file(&module->record))
            continue;
        const text_list *stored = of_files ? &module->source_files : &module->functions;
        vec_each (name, stored)
            if (!visit(context, *name))
                return true;
        if (module->functions_stored && stored->count && !module_binary_knows_more(symbols, module))
            continue;
        struct binary *binary = module_binary(symbols, module);
        all_listed &= binary->detail != HL_DETAIL_NONE || module->functions_stored ||
                      module->kind == CODE_JIT;
        if (!(of_files ? binary_each_file : binary_each_function)(binary, visit, context))
            return true;
    }
    return all_listed;
}

bool symbols_each_function(struct symbols *symbols, name_visitor *visit, void *context)
{
    return each_name(symbols, false, visit, context);
}

bool symbols_each_file(struct symbols *symbols, name_visitor *visit, void *context)
{
    return each_name(symbols, true, visit, context);
}

size_t symbols_limitations(const struct symbols *symbols, const char *const **sentences)
{
    *sentences = symbols->limitations.items;
    return symbols->limitations.count;
}
