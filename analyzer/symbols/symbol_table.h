/* An ELF file's symbol table, searched by address. Names are raw, and last as long as the file. */
#ifndef SYMBOLS_SYMBOL_TABLE_H
#define SYMBOLS_SYMBOL_TABLE_H

#include "symbols/elf_file.h"
#include "symbols/range_index.h"

enum symbol_kind { SYMBOL_CODE, SYMBOL_DATA, SYMBOL_KINDS };

struct symbol_table {
    Elf *elf;
    Elf_Data *entries;
    const char *names;
    size_t count, name_bytes;
    bool full; /* .symtab rather than .dynsym, which has only what is exported */
    bool indexed[SYMBOL_KINDS];
    range_index ranges[SYMBOL_KINDS];
};

struct elf_symbol {
    const char *name;
    uint64_t start, size;
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM. False, leaving the table empty, if there is none. */
bool symbol_table_open(struct symbol_table *table, Elf *elf, unsigned type);
void symbol_table_close(struct symbol_table *table);
/* Of several names for one address, gives the one that a programmer would call. */
bool symbol_table_find(struct symbol_table *table, enum symbol_kind kind, uint64_t address,
                       struct elf_symbol *symbol);
/* The name of entry `index` if that defines a function, else null. */
const char *symbol_table_function(const struct symbol_table *table, size_t index);

#endif
