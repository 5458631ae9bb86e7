/* The tables behind symbols.h, for the files in this folder and for tests. */
#ifndef SYMBOLS_MODULE_H
#define SYMBOLS_MODULE_H

#include "base/hash.h"
#include "base/id_map.h"
#include "base/text.h"
#include "symbols/binary.h"

/* What is known of one address, as code or as data. */
struct symbol_entry {
    uint64_t address;
    bool known;               /* stored, or looked up in a binary, even if that found no name */
    bool settled;             /* it has been handed out, so no binary may change it */
    struct code_symbol *code; /* a null function stands for no name until it is settled */
    struct data_symbol data;

    /* From the record of a frame at this address. */
    bool is_on_a_stack;
    uint64_t into_function, perf_map_bytes;
    const char *exported; /* mangled; or null */
};

struct symbol_module {
    struct module_record record; /* its texts are in `key` */
    byte_buffer key;
    VEC(struct symbol_entry *) entries[SYMBOL_KINDS];
    struct id_map places[SYMBOL_KINDS]; /* by address: the place among those, plus one */

    enum hl_symbol_detail stored_detail, best_detail;
    const char *dwarf_problem;         /* as in struct binary, from the last that was opened */
    text_list functions, source_files; /* all of them, if `functions_stored` */
    bool functions_stored;
    enum code_kind kind; /* each Python file is a module, which is never stored */

    struct binary *binary; /* opened when first needed */
    bool seen;             /* an image has it, not only the symbols file */
    bool reported, has_exports;
    UT_hash_handle hh;
};

struct symbols {
    struct string_pool pool;
    struct symbol_module *modules;
    struct symbol_module *pseudo; /* holds what belongs to no module */
    struct debuginfod *servers;   /* null unless the user asked for them */
    struct file_search search;
    bool has_scripts;
    uint32_t code_count;
    text_list limitations;
    source_frames scratch;
};

struct symbol_module *module_intern(struct symbols *symbols, const struct module_record *record);
/* Adds a blank entry if there is none. */
struct symbol_entry *module_entry(struct symbol_module *module, enum symbol_kind kind,
                                  uint64_t address);
/* Puts its code entries in order of address. */
void module_sort_code(struct symbol_module *module);
void module_note_frame(struct symbols *symbols, struct symbol_module *module,
                       const struct frame_record *frame);
void entry_set_frames(struct symbol_entry *entry, const source_frames *frames);
/* Brings an entry up to what the files on this machine can tell. */
void entry_resolve(struct symbols *symbols, struct symbol_module *module, enum symbol_kind kind,
                   struct symbol_entry *entry);
struct binary *module_binary(struct symbols *symbols, struct symbol_module *module);
/* Than was stored: debug files may have been installed since. */
bool module_binary_knows_more(struct symbols *symbols, struct symbol_module *module);
void module_free(struct symbol_module *module);

#endif
