#include "record/withdrawal.h"

#include "sys/kernel.h"
#include "sys/lookup.h"

#include <sys/mman.h>

static bool is_writable;

static long protect_own_symbols(int protection)
{
    uintptr_t first = page_start((uintptr_t)dynamic_table(module_of_preload(), DT_SYMTAB));
    uintptr_t end = (uintptr_t)dynamic_table(module_of_preload(), DT_STRTAB);
    return SYSCALL(mprotect, first, end - first, protection);
}

void withdrawal_begin(void)
{
    is_writable = protect_own_symbols(PROT_READ | PROT_WRITE) == 0;
}

void withdraw(const char *name)
{
    Elf64_Sym *own = is_writable ? lookup_entry(module_of_preload(), name) : NULL;
    if (own)
        own->st_value = 0;
}

static void clear_word(const struct link_map *module, uintptr_t *word)
{
    struct loaded_module found = {0};
    if (!loaded_find(word, &found))
        return;
    struct program_headers table = module_program_headers(module, found.start);
    uintptr_t page = page_start((uintptr_t)word);
    bool is_data = false, is_protected = false;
    for (const Elf64_Phdr *header = table.headers; header < table.headers + table.count; header++) {
        uintptr_t start = module->l_addr + header->p_vaddr, end = start + header->p_memsz;
        if (header->p_type == PT_LOAD && header->p_flags & PF_W)
            is_data |= (uintptr_t)word >= start && (uintptr_t)word < end;
        else if (header->p_type == PT_GNU_RELRO)
            is_protected = page >= page_start(start) && page < page_start(end);
    }
    if (!is_data || (is_protected && SYSCALL(mprotect, page, PAGE_BYTES, PROT_READ | PROT_WRITE)))
        return;
    *word = 0;
    if (is_protected)
        SYSCALL(mprotect, page, PAGE_BYTES, PROT_READ);
}

/* The loader bound these before any of our code ran. */
static void unbind_weak_references(const struct link_map *module, const struct loaded_module *own)
{
    const Elf64_Rela *entries = dynamic_table(module, DT_RELA);
    const Elf64_Sym *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    size_t count = dynamic_value(module, DT_RELASZ) / sizeof *entries;
    for (size_t i = dynamic_value(module, DT_RELACOUNT); i < count; i++) {
        uintptr_t *word = (uintptr_t *)(module->l_addr + entries[i].r_offset);
        if (!ARCH_RELOCATES_SYMBOL(ELF64_R_TYPE(entries[i].r_info)) || *word < own->start ||
            *word >= own->end)
            continue;
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(entries[i].r_info)];
        const Elf64_Sym *hook = ELF64_ST_BIND(symbol->st_info) == STB_WEAK
                                    ? lookup_entry(own->link_map, names + symbol->st_name)
                                    : NULL;
        if (hook && !hook->st_value)
            clear_word(module, word);
    }
}

void withdrawal_end(void)
{
    struct loaded_module own;
    protect_own_symbols(PROT_READ);
    if (!loaded_find(&is_writable, &own))
        return;
    for (const struct link_map *module = module_of_program(); module; module = module->l_next)
        if (module != own.link_map)
            unbind_weak_references(module, &own);
}
