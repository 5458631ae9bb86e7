#include "unwind/exports.h"

#include "sys/lookup.h"
#include "sys/memory.h"

static uint32_t *slot_for(const struct exports *exports, const Elf64_Sym *symbols, uint64_t address)
{
    size_t i = hash_word(address) >> (64 - exports->bits);
    while (exports->slots[i] && symbols[exports->slots[i]].st_value != address)
        i = (i + 1) & ((1UL << exports->bits) - 1);
    return &exports->slots[i];
}

static bool index_functions(struct exports *exports, const struct link_map *module,
                            const Elf64_Sym *symbols, const char *names)
{
    uint32_t count = dynamic_symbol_count(module);
    exports->bits = 32 - (unsigned)__builtin_clz(count + count / 2 + 1);
    if (!(exports->slots = memory_keep(sizeof *exports->slots << exports->bits)))
        return false;
    for (uint32_t i = 1; i < count; i++) {
        if (ELF64_ST_TYPE(symbols[i].st_info) != STT_FUNC || symbols[i].st_shndx == SHN_UNDEF)
            continue;
        /* Of a function's aliases, programmers call the one without an underscore. */
        uint32_t *slot = slot_for(exports, symbols, symbols[i].st_value);
        if (!*slot || (names[symbols[*slot].st_name] == '_' && names[symbols[i].st_name] != '_'))
            *slot = i;
    }
    return true;
}

const char *exports_name(struct exports *exports, const struct link_map *module, uint64_t address)
{
    const Elf64_Sym *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    if (!symbols || !names ||
        (!exports->slots && !index_functions(exports, module, symbols, names)))
        return NULL;
    uint32_t found = *slot_for(exports, symbols, address);
    return found ? names + symbols[found].st_name : NULL;
}
