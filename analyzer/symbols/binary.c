#include "symbols/binary.h"

#include "base/text.h"
#include "symbols/debug_search.h"
#include "symbols/demangle.h"
#include "symbols/dwarf_problem.h"
#include "symbols/symbols.h"

#include <elfutils/libdwelf.h>

enum {
    SMALL_NAME_BYTES = 256 << 10,
    SMALL_DEBUG_INFO_BYTES = 1 << 20,
    SMALL_PERF_MAP_LINES = 10000
};

/* Debuggers pull in glibc's debug package, and inflating its DWARF would cost a short recording
 * more than everything else. Its symbol table still names every function. */
enum hl_symbol_detail binary_best_detail(const struct module_record *module)
{
    if (module_is_perf_map(module))
        return HL_DETAIL_FUNCTIONS;
    const char *name = path_base_name(module->path.bytes);
    const char *asked = getenv("HEAPLOCK_LIBC_LINES");
    bool is_glibc = text_starts_with(name, "libc.so.") || text_starts_with(name, "ld-linux");
    return is_glibc && !(asked && strcmp(asked, "1") == 0) ? HL_DETAIL_FUNCTIONS : HL_DETAIL_LINES;
}

static Elf *file_with_dwarf(const struct binary *binary)
{
    if (elf_debug_info_bytes(binary->file.elf))
        return binary->file.elf;
    return elf_debug_info_bytes(binary->debug_file.elf) ? binary->debug_file.elf : NULL;
}

static bool open_mini_table(struct binary *binary)
{
    if (binary->debug_file.elf ||
        !elf_open_mini_debug_info(&binary->debug_file, binary->file.elf) ||
        !symbol_table_open(&binary->table, binary->debug_file.elf, SHT_SYMTAB))
        return false;
    symbol_table_open(&binary->exports, binary->file.elf, SHT_DYNSYM);
    return true;
}

static void fetch_debug_file(struct binary *binary, const struct module_record *module,
                             struct debuginfod *servers)
{
    struct elf_file fetched = {0};
    if ((binary->fetch_errno = debuginfod_fetch(servers, module->build_id, &fetched)))
        return;
    elf_close(&binary->debug_file);
    binary->debug_file = fetched;
}

static void fetch_supplement(struct binary *binary, struct debuginfod *servers)
{
    Dwarf *dwarf = dwarf_index_handle(binary->dwarf);
    const char *name = NULL;
    const void *build_id = NULL;
    ssize_t length = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &build_id);
    if (length <= 0 || dwarf_getalt(dwarf) ||
        debuginfod_fetch(servers, (struct text){build_id, (size_t)length},
                         &binary->supplement_file))
        return;
    if ((binary->supplement = dwarf_begin_elf(binary->supplement_file.elf, DWARF_C_READ, NULL)))
        dwarf_setalt(dwarf, binary->supplement);
}

/* DWARF with a problem does not count as lines, so that it is read again once it is mended. */
static void open_dwarf(struct binary *binary, const struct module_record *module, Elf *elf,
                       struct debuginfod *servers)
{
    binary->dwarf = dwarf_index_open(elf);
    if (binary->dwarf && servers)
        fetch_supplement(binary, servers);
    char *problem = dwarf_problem(elf, binary->dwarf, module->path.bytes);
    if (problem)
        binary->dwarf_problem = pool_take(binary->pool, problem);
    else
        binary->detail = HL_DETAIL_LINES;
}

static void find_stubs(struct binary *binary)
{
    static const char *const sections[COUNT_OF(binary->stubs)] = {".plt", ".plt.sec", ".plt.got"};
    GElf_Shdr section;
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (elf_section_named(binary->file.elf, sections[i], &section))
            binary->stubs[i] = (struct stub_section){section.sh_addr, section.sh_size};
}

static void open_tables(struct binary *binary, const struct module_record *module,
                        const struct file_search *search, struct debuginfod *servers)
{
    if (!file_with_dwarf(binary))
        debug_file_open(&binary->debug_file, search, module, binary->file.elf);
    if (servers && !file_with_dwarf(binary))
        fetch_debug_file(binary, module, servers);
    if (symbol_table_open(&binary->table, binary->debug_file.elf, SHT_SYMTAB) ||
        symbol_table_open(&binary->table, binary->file.elf, SHT_SYMTAB) || open_mini_table(binary))
        binary->detail = HL_DETAIL_FUNCTIONS;
    else if (symbol_table_open(&binary->table, binary->file.elf, SHT_DYNSYM) || binary->file.elf)
        binary->detail = HL_DETAIL_EXPORTS;

    Elf *described = binary_best_detail(module) == HL_DETAIL_LINES ? file_with_dwarf(binary) : NULL;
    if (described)
        open_dwarf(binary, module, described, servers);
    find_stubs(binary);
    elf_release_descriptor(&binary->file);
    elf_release_descriptor(&binary->debug_file);
}

struct binary *binary_open(const struct module_record *module, struct string_pool *pool,
                           struct file_search *search, struct debuginfod *servers)
{
    struct binary *binary = xcalloc(1, sizeof *binary);
    binary->pool = pool;
    char *path = file_search_find(search, module, &binary->problem);
    if (!module_is_perf_map(module)) {
        if (path)
            elf_open(&binary->file, path, &(struct stat){0});
        open_tables(binary, module, search, servers);
    } else if (path && (binary->perf_map = perf_map_open(path))) {
        binary->detail = HL_DETAIL_FUNCTIONS;
    }
    binary->problem = binary->problem ?: "cannot be read";
    free(path);
    return binary;
}

void binary_close(struct binary *binary)
{
    if (!binary)
        return;
    perf_map_close(binary->perf_map);
    dwarf_index_close(binary->dwarf);
    dwarf_end(binary->supplement);
    elf_close(&binary->supplement_file);
    symbol_table_close(&binary->table);
    symbol_table_close(&binary->exports);
    elf_close(&binary->file);
    elf_close(&binary->debug_file);
    free(binary);
}

static bool find_symbol(struct binary *binary, enum symbol_kind kind, uint64_t address,
                        struct elf_symbol *symbol)
{
    return symbol_table_find(&binary->exports, kind, address, symbol) ||
           symbol_table_find(&binary->table, kind, address, symbol);
}

static bool is_in_stubs(const struct binary *binary, uint64_t address)
{
    for (size_t i = 0; i < COUNT_OF(binary->stubs); i++)
        if (address - binary->stubs[i].address < binary->stubs[i].bytes)
            return true;
    return false;
}

/* Addresses often come in order, and so many to a function. */
static const char *function_at(struct binary *binary, uint64_t address)
{
    struct elf_symbol symbol;
    if (!find_symbol(binary, SYMBOL_CODE, address, &symbol))
        return is_in_stubs(binary, address) ? pool_intern(binary->pool, text_of(STUBS_NAME)) : NULL;
    if (symbol.name != binary->last_symbol) {
        binary->last_symbol = symbol.name;
        binary->last_name = pool_take(binary->pool, demangle(symbol.name));
    }
    return binary->last_name;
}

void binary_code(struct binary *binary, uint64_t address, uint64_t perf_map_bytes,
                 source_frames *frames)
{
    if (binary->perf_map) {
        vec_push(frames, perf_map_find(binary->perf_map, binary->pool, address, perf_map_bytes));
        return;
    }
    const char *function = function_at(binary, address);
    size_t count_before = frames->count;
    if (binary->dwarf)
        dwarf_frames_at(binary->dwarf, binary->pool, address, function, frames);
    if (frames->count == count_before)
        vec_push(frames, (struct source_frame){.function = function});
}

struct data_symbol binary_data(struct binary *binary, uint64_t address)
{
    struct elf_symbol symbol;
    if (!find_symbol(binary, SYMBOL_DATA, address, &symbol))
        return (struct data_symbol){0};
    return (struct data_symbol){.name = pool_take(binary->pool, demangle(symbol.name)),
                                .offset = address - symbol.start,
                                .size = symbol.size};
}

bool binary_each_function(struct binary *binary, name_visitor *visit, void *context)
{
    if (binary->perf_map)
        return perf_map_each_function(binary->perf_map, binary->pool, visit, context);
    const struct symbol_table *const tables[] = {&binary->table, &binary->exports};
    for (size_t which = 0; which < COUNT_OF(tables); which++) {
        for (size_t i = 0; i < tables[which]->count; i++) {
            const char *symbol = symbol_table_function(tables[which], i);
            if (symbol && !visit(context, pool_take(binary->pool, demangle(symbol))))
                return false;
        }
    }
    return !binary->dwarf || dwarf_each_function(binary->dwarf, binary->pool, visit, context);
}

bool binary_each_file(struct binary *binary, name_visitor *visit, void *context)
{
    return !binary->dwarf || dwarf_each_file(binary->dwarf, binary->pool, visit, context);
}

bool binary_is_small(const struct binary *binary)
{
    if (binary->perf_map)
        return perf_map_count(binary->perf_map) <= SMALL_PERF_MAP_LINES;
    return binary->table.name_bytes <= SMALL_NAME_BYTES &&
           elf_debug_info_bytes(file_with_dwarf(binary)) <= SMALL_DEBUG_INFO_BYTES;
}
