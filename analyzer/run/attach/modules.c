#include "run/attach/modules.h"

#include "base/proc_maps.h"
#include "base/text.h"

#include <heaplock/format/control.h>
#include <libelf.h>
#include <link.h>
#include <sys/param.h>

enum { MOST_SEGMENTS = 64, MOST_TAGS = 512, MOST_LINKS = 1 << 16, MOST_NAME_BYTES = 64 };

static uint32_t read_u32(const struct subject *subject, uint64_t table, uint64_t index)
{
    uint32_t value = 0;
    subject_read(subject, table + index * sizeof value, &value, sizeof value);
    return value;
}

static bool is_definition(const struct subject *subject, const struct remote_module *module,
                          uint32_t index, const char *name, Elf64_Sym *symbol)
{
    char found[MOST_NAME_BYTES];
    size_t bytes = MIN(strlen(name) + 1, sizeof found);
    return subject_read(subject, module->symbols + index * sizeof *symbol, symbol,
                        sizeof *symbol) &&
           symbol->st_shndx != SHN_UNDEF &&
           subject_read(subject, module->names + symbol->st_name, found, bytes) &&
           memcmp(found, name, bytes) == 0;
}

static bool search_gnu_hash(const struct subject *subject, const struct remote_module *module,
                            const char *name, Elf64_Sym *symbol)
{
    struct {
        uint32_t buckets, first_symbol, bloom_words, bloom_shift;
    } table = {0};
    if (!subject_read(subject, module->gnu_hash, &table, sizeof table) || !table.buckets)
        return false;
    uint64_t buckets = module->gnu_hash + sizeof table + table.bloom_words * sizeof(uint64_t);
    uint32_t hash = (uint32_t)elf_gnu_hash(name);
    uint32_t index = read_u32(subject, buckets, hash % table.buckets);
    for (size_t left = MOST_LINKS; index && left--; index++) {
        uint32_t link = read_u32(subject, buckets, table.buckets + index - table.first_symbol);
        if ((link | 1) == (hash | 1) && is_definition(subject, module, index, name, symbol))
            return true;
        if (link & 1)
            break;
    }
    return false;
}

/* The table is the numbers of buckets and of symbols, the buckets, and the chains. */
static bool search_elf_hash(const struct subject *subject, const struct remote_module *module,
                            const char *name, Elf64_Sym *symbol)
{
    uint64_t buckets = read_u32(subject, module->hash, 0);
    uint32_t index = buckets ? read_u32(subject, module->hash, 2 + elf_hash(name) % buckets) : 0;
    for (size_t left = MOST_LINKS; index && left--;
         index = read_u32(subject, module->hash, 2 + buckets + index))
        if (is_definition(subject, module, index, name, symbol))
            return true;
    return false;
}

Elf64_Sym module_symbol(const struct subject *subject, const struct remote_module *module,
                        const char *name)
{
    Elf64_Sym symbol = {0};
    bool is_found = module && (module->gnu_hash ? search_gnu_hash
                                                : search_elf_hash)(subject, module, name, &symbol);
    return is_found ? symbol : (Elf64_Sym){0};
}

uint64_t module_address(const struct subject *subject, const struct remote_module *module,
                        const char *name)
{
    Elf64_Sym symbol = module_symbol(subject, module, name);
    return symbol.st_shndx ? module->bias + symbol.st_value : 0;
}

/* The loader relocates these entries in most modules. */
static void read_tables(const struct subject *subject, struct remote_module *module, uint64_t bytes)
{
    Elf64_Dyn tags[MOST_TAGS] = {0};
    subject_read(subject, module->dynamic, tags, MIN(bytes, sizeof tags - sizeof *tags));
    for (const Elf64_Dyn *tag = tags; tag->d_tag != DT_NULL; tag++) {
        uint64_t *table = tag->d_tag == DT_SYMTAB     ? &module->symbols
                          : tag->d_tag == DT_STRTAB   ? &module->names
                          : tag->d_tag == DT_GNU_HASH ? &module->gnu_hash
                          : tag->d_tag == DT_HASH     ? &module->hash
                                                      : NULL;
        if (table)
            *table = tag->d_un.d_ptr + (tag->d_un.d_ptr < module->bias ? module->bias : 0);
    }
}

static bool read_module(const struct subject *subject, uint64_t start, struct remote_module *module)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    if (!subject_read(subject, start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum > MOST_SEGMENTS ||
        !subject_read(subject, start + header.e_phoff, segments, header.e_phnum * sizeof *segments))
        return false;
    *module = (struct remote_module){.whole.start = start};
    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
        if (segment->p_type == PT_LOAD && !module->whole.end)
            module->bias = start - (segment->p_vaddr - segment->p_offset);
        uint64_t first = module->bias + segment->p_vaddr, end = first + segment->p_memsz;
        if (segment->p_type == PT_DYNAMIC) {
            module->dynamic = first;
            read_tables(subject, module, segment->p_memsz);
        }
        if (segment->p_type != PT_LOAD)
            continue;
        module->whole.end = end;
        if (segment->p_flags & PF_X)
            module->spare = (struct extent){end, roundup(end, subject->page_bytes)};
        else if (first < module->spare.end)
            module->spare.end = module->spare.start;
    }
    return true;
}

static bool defines(const struct subject *subject, const struct remote_module *module,
                    const char *name)
{
    return module_symbol(subject, module, name).st_shndx;
}

static enum module_role role_of(const struct subject *subject, const struct remote_module *module)
{
    if (defines(subject, module, "heaplock_api_v1"))
        return MODULE_RECORDER;
    if (defines(subject, module, "_rtld_global"))
        return MODULE_LOADER;
    return defines(subject, module, "malloc") || defines(subject, module, "mallocx") ||
                   defines(subject, module, "mi_malloc") || defines(subject, module, "tc_malloc")
               ? MODULE_ALLOCATOR
               : MODULE_OF_PROGRAM;
}

/* Other namespaces have copies of libc, so the one that counts is that on the loader's first list.
 */
static void follow_list(struct remote_modules *modules, const struct subject *subject)
{
    struct r_debug debug = {0};
    struct link_map link = {0};
    subject_read(subject, module_address(subject, modules_find(modules, MODULE_LOADER), "_r_debug"),
                 &debug, sizeof debug);
    modules->is_changing = debug.r_state != RT_CONSISTENT || !debug.r_map;
    uint64_t address = (uintptr_t)debug.r_map;
    for (size_t seen = 0; seen < MOST_LINKS && subject_read(subject, address, &link, sizeof link);
         seen++, address = (uintptr_t)link.l_next) {
        vec_each (module, &modules->all) {
            if (module->dynamic != (uintptr_t)link.l_ld)
                continue;
            module->is_executable = !seen;
            if (module->role == MODULE_ALLOCATOR &&
                defines(subject, module, "gnu_get_libc_version"))
                module->role = MODULE_LIBC;
        }
    }
}

/* Other files, which may be devices, are left unread. */
static bool starts_module(const struct proc_mapping *mapping, const struct proc_mapping *end)
{
    if (mapping->offset || !mapping->inode || mapping->is_shared)
        return false;
    for (const struct proc_mapping *next = mapping; next < end && next->inode == mapping->inode;
         next++)
        if (next->is_executable)
            return true;
    return false;
}

void modules_read(struct remote_modules *modules, const struct subject *subject)
{
    modules_free(modules);
    proc_mappings mappings = proc_maps_read(subject->place.folder);
    vec_each (mapping, &mappings) {
        struct remote_module module = {MODULE_VDSO, .whole = {mapping->start, mapping->end}};
        if (strcmp(mapping->name, "[vdso]") == 0) {
            vec_push(&modules->all, module);
        } else if (starts_module(mapping, mappings.items + mappings.count) &&
                   read_module(subject, mapping->start, &module)) {
            module.role = role_of(subject, &module);
            vec_push(&modules->all, module);
        } else if (mapping->is_shared && !modules->capture &&
                   text_ends_with(mapping->name, "/" HL_CONTROL_FILE)) {
            modules->capture =
                xstrndup(mapping->name, strlen(mapping->name) - strlen("/" HL_CONTROL_FILE));
        }
    }
    proc_maps_free(&mappings);
    follow_list(modules, subject);
}

void modules_free(struct remote_modules *modules)
{
    vec_free(&modules->all);
    free(modules->capture);
    modules->capture = NULL;
}

const struct remote_module *modules_find(const struct remote_modules *modules,
                                         enum module_role role)
{
    vec_each (module, &modules->all)
        if (module->role == role)
            return module;
    return NULL;
}

const struct remote_module *modules_at(const struct remote_modules *modules, uint64_t address)
{
    vec_each (module, &modules->all)
        if (address >= module->whole.start && address < module->whole.end)
            return module;
    return NULL;
}
