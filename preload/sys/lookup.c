#include "sys/lookup.h"

#include <dlfcn.h>

struct gnu_hash {
    uint32_t buckets, first_symbol, bloom_words, bloom_shift;
};

/* The loader relocates these entries in most modules, but not in the vDSO. */
static void *dynamic_table(const struct link_map *module, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        uintptr_t address = entry->d_un.d_ptr;
        if (entry->d_tag == tag)
            return (void *)(address < module->l_addr ? address + module->l_addr : address);
    }
    return NULL;
}

/* A sanitizer's strcmp crashes until the sanitizer has started. */
static bool are_equal(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    return *a == *b;
}

Elf64_Sym *lookup_entry(const struct link_map *module, const char *name)
{
    const struct gnu_hash *table = dynamic_table(module, DT_GNU_HASH);
    Elf64_Sym *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    if (!table || !table->buckets || !symbols || !names)
        return NULL;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    const uint32_t *buckets = (const uint32_t *)(table + 1) + 2 * table->bloom_words;
    const uint32_t *chain = buckets + table->buckets - table->first_symbol;
    for (uint32_t i = buckets[hash % table->buckets]; i; i = chain[i] & 1 ? 0 : i + 1)
        if ((chain[i] | 1) == (hash | 1) && symbols[i].st_shndx != SHN_UNDEF &&
            are_equal(names + symbols[i].st_name, name))
            return &symbols[i];
    return NULL;
}

void *lookup_from(const struct link_map *first, const char *name)
{
    for (const struct link_map *module = first; module; module = module->l_next) {
        const Elf64_Sym *symbol = lookup_entry(module, name);
        if (symbol && ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC)
            return (void *)(module->l_addr + symbol->st_value);
    }
    return NULL;
}

struct link_map *module_containing(const void *address)
{
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

struct link_map *module_of_preload(void)
{
    return module_containing((void *)dynamic_table);
}

struct link_map *module_of_program(void)
{
    return _r_debug.r_map;
}
