#include "symbols/symbols.h"

#include "symbols/symbols_file.h"

#include <inttypes.h>

enum { MAX_LIMITATIONS = 8 };

struct symbols *symbols_open(struct capture *capture, struct error *error)
{
    struct symbols *symbols = xcalloc(1, sizeof *symbols);
    symbols->pseudo = xcalloc(1, sizeof *symbols->pseudo);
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

const char *symbol_module_path(const struct symbol_module *module)
{
    return module->record.path.bytes;
}

bool path_is_system(const char *path)
{
    static const char *const folders[] = {"/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (text_starts_with(path, folders[i]))
            return !text_starts_with(path, "/usr/local/") && !text_starts_with(path, "/usr/src/");
    return false;
}

bool symbol_module_is_system(const struct symbol_module *module)
{
    return path_is_system(symbol_module_path(module));
}

/* Unlike the vDSO, or the stand-in for a damaged record. */
static bool was_a_file(const struct symbol_module *module)
{
    return strchr(symbol_module_path(module), '/');
}

/* One for each module. The phrase follows its path. */
static void add_note(struct symbols *symbols, struct symbol_module *module, const char *phrase)
{
    if (module->reported || !was_a_file(module) || symbols->limitations.count > MAX_LIMITATIONS)
        return;
    module->reported = true;
    char *sentence = symbols->limitations.count == MAX_LIMITATIONS
                         ? xstrdup("more binaries lack symbols than are listed here")
                         : xasprintf("%s %s", symbol_module_path(module), phrase);
    vec_push(&symbols->limitations, pool_take(&symbols->pool, sentence));
}

static void add_limitation(struct symbols *symbols, struct symbol_module *module,
                           const char *problem, const char *cure)
{
    char *phrase = xasprintf("%s, so some of its addresses have no name: %s", problem, cure);
    add_note(symbols, module, phrase);
    free(phrase);
}

/* Stripped system libraries are the rule, so a note on those would be in every report. */
static void explain_no_name(struct symbols *symbols, struct symbol_module *module,
                            const struct symbol_entry *entry)
{
    enum hl_symbol_detail detail = module->binary ? module->binary->detail : HL_DETAIL_NONE;
    if (!entry->known)
        add_limitation(
            symbols, module, module_binary(symbols, module)->problem,
            "put the recorded build back or in a folder of HEAPLOCK_DEBUG_DIRS, or record again");
    else if (detail < HL_DETAIL_FUNCTIONS && module->stored_detail < HL_DETAIL_FUNCTIONS &&
             !symbol_module_is_system(module))
        add_limitation(symbols, module, "is stripped",
                       "build it with -g, or name its debug folder in HEAPLOCK_DEBUG_DIRS");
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
                     xasprintf("%s+0x%" PRIx64, *name ? name : "[unknown]", entry->address));
}

static const char *name_pseudo_frame(struct symbols *symbols, uint64_t address)
{
    const char *name = address == HL_FRAME_GENERATED ? "[generated code]"
                       : address == HL_FRAME_OMITTED ? "[frames omitted]"
                                                     : "[unknown]";
    return pool_intern(&symbols->pool, text_of(name));
}

const struct code_symbol *symbols_code(struct symbols *symbols, struct symbol_module *module,
                                       uint64_t address)
{
    struct symbol_entry *entry =
        module_entry(module ? module : symbols->pseudo, SYMBOL_CODE, address);
    if (entry->settled)
        return entry->code;
    if (module)
        entry_resolve(symbols, module, SYMBOL_CODE, entry);
    if (module && module->binary && module->binary->dwarf_problem)
        add_note(symbols, module, module->binary->dwarf_problem);
    if (!entry->code) {
        entry->code = xcalloc(1, sizeof *entry->code + sizeof *entry->code->frames);
        entry->code->count = 1;
    }
    if (!entry->code->named)
        entry->code->frames[0].function =
            module ? name_by_offset(symbols, module, entry) : name_pseudo_frame(symbols, address);
    entry->code->index = symbols->code_count++;
    entry->settled = true;
    return entry->code;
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

bool symbols_each_function(struct symbols *symbols, name_visitor *visit, void *context)
{
    bool all_listed = true;
    hash_each (module, symbols->modules) {
        if (!module->seen || !was_a_file(module))
            continue;
        vec_each (name, &module->functions)
            if (!visit(context, *name))
                return true;
        if (module->functions_stored && !module_binary_knows_more(symbols, module))
            continue;
        struct binary *binary = module_binary(symbols, module);
        all_listed &= binary->detail != HL_DETAIL_NONE;
        if (!binary_each_function(binary, visit, context))
            return true;
    }
    return all_listed;
}

size_t symbols_limitations(const struct symbols *symbols, const char *const **sentences)
{
    *sentences = symbols->limitations.items;
    return symbols->limitations.count;
}
