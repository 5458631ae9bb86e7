#include "symbols/symbol_table.h"

bool symbol_table_open(struct symbol_table *table, Elf *elf, unsigned type)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_section_of_type(elf, type, &header);
    Elf_Data *entries = section ? elf_getdata(section, NULL) : NULL;
    Elf_Data *names = entries ? elf_getdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
    if (!names || !names->d_buf || !names->d_size || ((char *)names->d_buf)[names->d_size - 1])
        return false;
    *table = (struct symbol_table){.elf = elf,
                                   .entries = entries,
                                   .names = names->d_buf,
                                   .count = entries->d_size / sizeof(Elf64_Sym),
                                   .name_bytes = names->d_size,
                                   .full = type == SHT_SYMTAB};
    return true;
}

void symbol_table_close(struct symbol_table *table)
{
    for (int kind = 0; kind < SYMBOL_KINDS; kind++)
        vec_free(&table->ranges[kind]);
}

/* False unless the entry defines something of this kind, and has a name. */
static bool read_entry(const struct symbol_table *table, size_t index, enum symbol_kind kind,
                       GElf_Sym *entry)
{
    if (!gelf_getsym(table->entries, (int)index, entry) || entry->st_shndx == SHN_UNDEF ||
        entry->st_shndx == SHN_ABS || !entry->st_name || entry->st_name >= table->name_bytes)
        return false;
    int type = GELF_ST_TYPE(entry->st_info);
    return kind == SYMBOL_DATA ? type == STT_OBJECT : type == STT_FUNC || type == STT_GNU_IFUNC;
}

const char *symbol_table_function(const struct symbol_table *table, size_t index)
{
    GElf_Sym entry;
    return read_entry(table, index, SYMBOL_CODE, &entry) ? table->names + entry.st_name : NULL;
}

/* Assembly and start-up code often has no size. It runs to the next function or its section's end,
 * which only a full table can show. */
static void extend_unsized(struct symbol_table *table)
{
    range_index *ranges = &table->ranges[SYMBOL_CODE];
    uint64_t next_start = UINT64_MAX;
    for (size_t i = ranges->count; i-- > 0;) {
        struct range *range = &ranges->items[i];
        GElf_Sym entry;
        GElf_Shdr section;
        if (range->end == range->start && read_entry(table, range->value, SYMBOL_CODE, &entry) &&
            gelf_getshdr(elf_getscn(table->elf, entry.st_shndx), &section)) {
            uint64_t section_end = section.sh_addr + section.sh_size;
            range->end = next_start < section_end ? next_start : section_end;
        }
        if (i > 0 && range[-1].start != range->start)
            next_start = range->start;
    }
    range_index_link(ranges);
}

static void build_index(struct symbol_table *table, enum symbol_kind kind)
{
    range_index *ranges = &table->ranges[kind];
    vec_reserve(ranges, table->count);
    for (uint32_t i = 0; i < table->count; i++) {
        GElf_Sym entry;
        if (read_entry(table, i, kind, &entry))
            vec_push(ranges, (struct range){.start = entry.st_value,
                                            .end = entry.st_value + entry.st_size,
                                            .value = i});
    }
    range_index_sort(ranges);
    if (kind == SYMBOL_CODE && table->full)
        extend_unsized(table);
    table->indexed[kind] = true;
}

/* Lower is better: exported, then with the fewest leading underscores, then the shortest. */
static uint64_t obscurity(const struct symbol_table *table, const GElf_Sym *entry)
{
    const char *name = table->names + entry->st_name;
    return (uint64_t)(GELF_ST_BIND(entry->st_info) == STB_LOCAL) << 63 |
           (uint64_t)strspn(name, "_") << 32 | strcspn(name, "@");
}

bool symbol_table_find(struct symbol_table *table, enum symbol_kind kind, uint64_t address,
                       struct elf_symbol *symbol)
{
    if (!table->indexed[kind])
        build_index(table, kind);
    const range_index *ranges = &table->ranges[kind];
    const struct range *found = range_index_find(ranges, address);
    if (!found)
        return false;
    uint64_t best = UINT64_MAX;
    for (size_t i = (size_t)(found - ranges->items) + 1; i-- > 0;) {
        const struct range *alias = &ranges->items[i];
        GElf_Sym entry;
        if (alias->start != found->start)
            break;
        if (alias->end <= address || !read_entry(table, alias->value, kind, &entry) ||
            obscurity(table, &entry) > best)
            continue;
        best = obscurity(table, &entry);
        *symbol = (struct elf_symbol){table->names + entry.st_name, entry.st_value, entry.st_size};
    }
    return true;
}
