/* Three kinds of word lead to a function: its entries in the symbol table, by which the loader
 * binds from now on; the words that the loader has bound already; and the program's copies of
 * those. Each is changed only if it leads to the very function that the hook would call. */
#include "record/redirect.h"

#include "record/allocator.h"
#include "record/real.h"
#include "stream/mapped_file.h"
#include "sys/kernel.h"
#include "sys/lookup.h"
#include "sys/text.h"

#include <string.h>

enum { MOST_HOOKS = 384, SIEVE_BITS = 13, MOST_SEARCHED_BYTES = MIB / 2 };
enum target { REAL_FUNCTION, HOOK_FUNCTION };

static struct redirection {
    const char *name;
    uintptr_t targets[2];
    const struct link_map *module; /* of the real function; it may have been unloaded */
    bool is_often_copied;
} redirections[MOST_HOOKS];
static size_t count;

struct pass {
    enum target from;
    uint8_t sieve[1 << SIEVE_BITS]; /* most words are turned away by this */
    const struct link_map *module;
    struct program_headers segments;
    uintptr_t readable_page, writable_page;
    int old_protection; /* of the latter, or 0 if it was writable anyway */
    bool has_failed;
};

static size_t sieve_place(uintptr_t address)
{
    return hash_word(address) >> (64 - SIEVE_BITS);
}

/* Without a name, for a copy. 0 if the address is not to change. */
static uintptr_t replacement(const struct pass *pass, uintptr_t address, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (redirections[i].targets[pass->from] == address &&
            (name ? texts_are_equal(redirections[i].name, name) : redirections[i].is_often_copied))
            return redirections[i].targets[!pass->from];
    return 0;
}

static const Elf64_Phdr *segment_of(const struct pass *pass, const void *place)
{
    const Elf64_Phdr *segment = pass->segments.headers;
    for (size_t left = pass->segments.count; left--; segment++)
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)place - pass->module->l_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    return NULL;
}

static void protect_again(struct pass *pass)
{
    if (pass->old_protection)
        SYSCALL(mprotect, pass->writable_page, PAGE_BYTES, pass->old_protection);
    pass->old_protection = 0;
    pass->writable_page = 0;
}

static bool make_writable(struct pass *pass, void *place)
{
    uintptr_t page = page_start((uintptr_t)place);
    const Elf64_Phdr *segment = segment_of(pass, place);
    if (page == pass->writable_page)
        return true;
    protect_again(pass);
    int failure = mapping_reserve(place, 1);
    if (failure == ENOMEM)
        return false; /* the page may well be writable, and must stay so */
    if (failure) {
        int protection = segment && segment->p_flags & PF_X ? PROT_READ | PROT_EXEC : PROT_READ;
        if (!segment || SYSCALL(mprotect, page, PAGE_BYTES, protection | PROT_WRITE) != 0)
            return false;
        pass->old_protection = protection;
    }
    pass->writable_page = page;
    return true;
}

/* The word holds an address less `bias`. */
static void redirect_word(struct pass *pass, uintptr_t *word, uintptr_t bias, const char *name)
{
    uintptr_t old = LOAD(*word), wanted = replacement(pass, old + bias, name);
    if (wanted && make_writable(pass, word))
        COMPARE_AND_SET(*word, old, wanted - bias);
    else if (wanted)
        pass->has_failed = true;
}

/* A program may have put a guard page among its data. */
static bool may_match(struct pass *pass, const uintptr_t *word)
{
    uintptr_t page = page_start((uintptr_t)word);
    if (page != pass->readable_page && !address_is_readable(page))
        return false;
    pass->readable_page = page;
    return pass->sieve[sieve_place(*word)];
}

static void redirect_definitions(struct pass *pass)
{
    const struct link_map *module = pass->module;
    size_t first = 0;
    while (first < count && redirections[first].module != module)
        first++;
    Elf64_Sym *symbol = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    for (size_t left = first < count ? dynamic_symbol_count(module) : 0; left--; symbol++)
        if (symbol->st_shndx != SHN_UNDEF &&
            pass->sieve[sieve_place(symbol->st_value + module->l_addr)])
            redirect_word(pass, &symbol->st_value, module->l_addr, names + symbol->st_name);
}

static void redirect_bindings(struct pass *pass, Elf64_Sxword table, Elf64_Sxword size,
                              size_t first)
{
    const struct link_map *module = pass->module;
    const Elf64_Rela *entries = dynamic_table(module, table);
    const Elf64_Sym *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    for (size_t i = first, end = dynamic_value(module, size) / sizeof *entries; i < end; i++) {
        uintptr_t *word = (uintptr_t *)(module->l_addr + entries[i].r_offset);
        if (ARCH_RELOCATES_SYMBOL(ELF64_R_TYPE(entries[i].r_info)) &&
            (uintptr_t)word % sizeof *word == 0 && may_match(pass, word))
            redirect_word(pass, word, 0, names + symbols[ELF64_R_SYM(entries[i].r_info)].st_name);
    }
}

static uintptr_t end_of_constants(const struct pass *pass)
{
    const Elf64_Phdr *segment = pass->segments.headers;
    for (size_t left = pass->segments.count; left--; segment++)
        if (segment->p_type == PT_GNU_RELRO)
            return segment->p_vaddr + segment->p_memsz;
    return 0;
}

/* Libraries let their allocator be chosen, and keep the choice in a variable. So does the loader,
 * which makes that constant afterwards. */
static void redirect_copies(struct pass *pass)
{
    const struct link_map *module = pass->module;
    uintptr_t lowest =
        module == module_containing((void *)real.loader_start) ? 0 : end_of_constants(pass);
    const Elf64_Phdr *segment = pass->segments.headers;
    for (size_t left = pass->segments.count; left--; segment++) {
        uintptr_t start = round_up(max_u64(segment->p_vaddr, lowest), sizeof start);
        uintptr_t end = min_u64(segment->p_vaddr + segment->p_memsz, start + MOST_SEARCHED_BYTES);
        for (; segment->p_type == PT_LOAD && segment->p_flags & PF_W && start + sizeof start <= end;
             start += sizeof start)
            if (may_match(pass, (uintptr_t *)(module->l_addr + start)))
                redirect_word(pass, (uintptr_t *)(module->l_addr + start), 0, NULL);
    }
}

static void redirect_uses(struct pass *pass)
{
    redirect_bindings(pass, DT_RELA, DT_RELASZ, dynamic_value(pass->module, DT_RELACOUNT));
    redirect_bindings(pass, DT_JMPREL, DT_PLTRELSZ, 0);
    if (pass->module != module_of_preload() && !allocator_has_layer(pass->module))
        redirect_copies(pass);
}

static void visit_modules(struct pass *pass, void (*visit)(struct pass *))
{
    for (pass->module = module_of_program(); pass->module; pass->module = pass->module->l_next) {
        struct loaded_module loaded = {0};
        loaded_find(pass->module->l_ld, &loaded);
        pass->segments = module_program_headers(pass->module, loaded.start);
        visit(pass);
    }
    protect_again(pass);
}

/* Definitions come first, since calls are bound lazily all the while. */
static bool redirect_from(enum target from)
{
    struct pass pass = {.from = from};
    for (size_t i = 0; i < count; i++)
        pass.sieve[sieve_place(redirections[i].targets[from])] = true;
    visit_modules(&pass, redirect_definitions);
    visit_modules(&pass, redirect_uses);
    return !pass.has_failed;
}

static bool is_often_copied(const char *name)
{
    return !strcmp(name, "malloc") || !strcmp(name, "calloc") || !strcmp(name, "realloc") ||
           !strcmp(name, "free");
}

bool redirect_calls(void)
{
    const struct link_map *own = module_of_preload();
    const Elf64_Sym *symbols = dynamic_table(own, DT_SYMTAB);
    const char *names = dynamic_table(own, DT_STRTAB);
    for (uint32_t i = 0, end = dynamic_symbol_count(own); i < end && count < MOST_HOOKS; i++) {
        const char *name = names + symbols[i].st_name;
        void *function =
            symbols[i].st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC
                ? lookup_hidden(name, lookup_version_of(own, i))
                : NULL;
        if (function)
            redirections[count++] =
                (struct redirection){name,
                                     {(uintptr_t)function, own->l_addr + symbols[i].st_value},
                                     module_containing(function),
                                     is_often_copied(name)};
    }
    return redirect_from(REAL_FUNCTION);
}

void redirect_undo(void)
{
    if (count)
        redirect_from(HOOK_FUNCTION);
    count = 0;
}
