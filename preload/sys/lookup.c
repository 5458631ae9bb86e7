#include "sys/lookup.h"

#include "sys/text.h"

enum { VERSION_HIDDEN = 0x8000 };

struct gnu_hash {
    uint32_t buckets, first_symbol, bloom_words, bloom_shift;
};

struct search {
    const struct link_map *module;
    const char *name, *version;
    Elf64_Sym *symbols;
    const char *names;
};

uintptr_t dynamic_value(const struct link_map *module, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader relocates some of these entries, and in the vDSO none. */
void *dynamic_table(const struct link_map *module, Elf64_Sxword tag)
{
    uintptr_t address = dynamic_value(module, tag);
    return (void *)(address && address < module->l_addr ? address + module->l_addr : address);
}

const char *lookup_version_of(const struct link_map *module, uint32_t index)
{
    const Elf64_Versym *versions = dynamic_table(module, DT_VERSYM);
    unsigned number = versions ? versions[index] & ~VERSION_HIDDEN : VER_NDX_GLOBAL;
    const char *at = dynamic_table(module, DT_VERDEF), *names = dynamic_table(module, DT_STRTAB);
    if (number <= VER_NDX_GLOBAL)
        return NULL;
    for (const Elf64_Verdef *version = NULL; (version = (const void *)at);
         at = version->vd_next ? at + version->vd_next : NULL)
        if (version->vd_ndx == number)
            return names + ((const Elf64_Verdaux *)(at + version->vd_aux))->vda_name;
    return "";
}

static bool is_wanted(const struct search *search, uint32_t index)
{
    const Elf64_Sym *symbol = &search->symbols[index];
    if (symbol->st_shndx == SHN_UNDEF ||
        !texts_are_equal(search->names + symbol->st_name, search->name))
        return false;
    const Elf64_Versym *versions = dynamic_table(search->module, DT_VERSYM);
    unsigned number = versions ? versions[index] : VER_NDX_GLOBAL;
    if (!search->version || number <= VER_NDX_GLOBAL)
        return !(number & VERSION_HIDDEN);
    return texts_are_equal(lookup_version_of(search->module, index) ?: "", search->version);
}

static const uint32_t *buckets_of(const struct gnu_hash *table)
{
    return (const uint32_t *)(table + 1) + 2 * table->bloom_words;
}

static const uint32_t *chain_of(const struct gnu_hash *table)
{
    return buckets_of(table) + table->buckets - table->first_symbol;
}

static Elf64_Sym *search_gnu_hash(const struct search *search, const struct gnu_hash *table)
{
    uint32_t hash = 5381;
    for (const char *letter = search->name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    const uint32_t *buckets = buckets_of(table), *chain = chain_of(table);
    for (uint32_t i = table->buckets ? buckets[hash % table->buckets] : 0; i;
         i = chain[i] & 1 ? 0 : i + 1)
        if ((chain[i] | 1) == (hash | 1) && is_wanted(search, i))
            return &search->symbols[i];
    return NULL;
}

/* The table is the numbers of buckets and of symbols, the buckets, and the chains. */
static Elf64_Sym *search_elf_hash(const struct search *search, const uint32_t *table)
{
    uint32_t hash = 0;
    for (const char *letter = search->name; *letter; letter++) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    const uint32_t *buckets = table + 2, *chain = buckets + table[0];
    for (uint32_t i = table[0] ? buckets[hash % table[0]] : 0; i; i = chain[i])
        if (is_wanted(search, i))
            return &search->symbols[i];
    return NULL;
}

uint32_t dynamic_symbol_count(const struct link_map *module)
{
    const struct gnu_hash *table = dynamic_table(module, DT_GNU_HASH);
    if (!table) {
        const uint32_t *older = dynamic_table(module, DT_HASH);
        return older ? older[1] : 0;
    }
    /* Symbols are sorted by bucket, so the last chain ends the table. */
    uint32_t last = 0;
    for (uint32_t i = table->buckets; i && !last; i--)
        last = buckets_of(table)[i - 1];
    while (last && !(chain_of(table)[last] & 1))
        last++;
    return last + 1;
}

static Elf64_Sym *find_entry(const struct link_map *module, const char *name, const char *version)
{
    struct search search = {module, name, version, dynamic_table(module, DT_SYMTAB),
                            dynamic_table(module, DT_STRTAB)};
    if (!search.symbols || !search.names)
        return NULL;
    const void *table = dynamic_table(module, DT_GNU_HASH);
    if (table)
        return search_gnu_hash(&search, table);
    table = dynamic_table(module, DT_HASH);
    return table ? search_elf_hash(&search, table) : NULL;
}

static void *address_of(const struct link_map *module, const Elf64_Sym *symbol)
{
    if (!symbol)
        return NULL;
    void *address = (void *)(module->l_addr + symbol->st_value);
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)() : address;
}

Elf64_Sym *lookup_entry(const struct link_map *module, const char *name)
{
    return find_entry(module, name, NULL);
}

void *lookup_in(const struct link_map *module, const char *name)
{
    return module ? address_of(module, lookup_entry(module, name)) : NULL;
}

void *lookup_hidden(const char *name, const char *version)
{
    const struct link_map *own = module_of_preload();
    void *address = NULL;
    for (const struct link_map *module = (loaded_late ? module_of_program() : own)->l_next;
         module && !address; module = module->l_next)
        address = module == own ? NULL : address_of(module, find_entry(module, name, version));
    return address;
}

void *lookup_from(const struct link_map *first, const char *name)
{
    void *address = NULL;
    for (const struct link_map *module = first; module && !address; module = module->l_next)
        address = lookup_in(module, name);
    return address;
}

bool lookup_libc_is_first(void)
{
    return !lookup_from(module_of_preload(), "gnu_get_libc_version");
}

void *lookup_in_libc(const char *name)
{
    static const struct link_map *libc;
    for (const struct link_map *module = module_of_program(); module && !libc;
         module = module->l_next)
        libc = lookup_entry(module, "gnu_get_libc_version") ? module : NULL;
    return lookup_in(libc, name);
}
