/* What this machine's files say about one recorded module. Strings come from the pool. */
#ifndef SYMBOLS_BINARY_H
#define SYMBOLS_BINARY_H

#include "heaplock/format/symbols.h"
#include "symbols/debuginfod.h"
#include "symbols/dwarf_frames.h"
#include "symbols/file_search.h"
#include "symbols/perf_map.h"
#include "symbols/symbol_table.h"

#include <elfutils/libdw.h>

struct binary {
    enum hl_symbol_detail detail;
    const char *problem;       /* with HL_DETAIL_NONE: why, as a phrase that follows the path */
    const char *dwarf_problem; /* why some of its DWARF is of no use, and the cure; likewise */
    int fetch_errno;           /* why debuginfod gave no debug file, if it was asked */

    /* Private. */
    struct string_pool *pool;
    struct elf_file file, debug_file, supplement_file;
    Dwarf *supplement; /* what dwz shares among binaries, if it had to be fetched */
    struct symbol_table table, exports; /* the second only where the first leaves them out */
    struct stub_section {
        uint64_t address, bytes;
    } stubs[3];
    struct dwarf_index *dwarf;
    struct perf_map *perf_map; /* in place of all those */
    const char *last_symbol, *last_name;
};

/* The most that binary_open could give, whatever files there are. */
enum hl_symbol_detail binary_best_detail(const struct module_record *module);
/* Never null. `servers`, unless null, are asked for what this machine lacks. */
struct binary *binary_open(const struct module_record *module, struct string_pool *pool,
                           struct file_search *search, struct debuginfod *servers);
void binary_close(struct binary *binary);

/* Appends at least one frame, outermost first. Only the first one's function may be null.
 * `perf_map_bytes` is as in the frame's record. */
void binary_code(struct binary *binary, uint64_t address, uint64_t perf_map_bytes,
                 source_frames *frames);
/* The name is null if there is no symbol. */
struct data_symbol binary_data(struct binary *binary, uint64_t address);
/* False if the visitor stopped. */
bool binary_each_function(struct binary *binary, name_visitor *visit, void *context);
bool binary_each_file(struct binary *binary, name_visitor *visit, void *context);
/* Whether binary_each_function takes no more than a few milliseconds. */
bool binary_is_small(const struct binary *binary);

#endif
