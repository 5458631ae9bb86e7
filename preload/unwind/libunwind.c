/* Linked the usual way, libunwind would bring liblzma and its own _Unwind_* functions into the
 * program, in place of any that the program ships, and would call the program's malloc and mmap.
 * Distributions' static libunwind cannot go into a shared library. So the shared one is included
 * here as it is, and bound by this file, unknown to the loader. */
#include "unwind/libunwind.h"

#include "sys/clock.h"
#include "sys/kernel.h"
#include "sys/lookup.h"
#include "sys/recorder_lock.h"
#include "sys/text.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>

#define QUOTED(name) #name
#define TEXT_OF(macro) QUOTED(macro)

/* It starts out executable, so only its data has to change protection, which no policy forbids.
 * The room after it is for its zeroed data. */
extern INTERNAL uint8_t libunwind_file[], libunwind_file_end[], libunwind_room_end[];
#define PAGE_TEXT TEXT_OF(ARCH_MOST_PAGE_BYTES)
__asm__(".pushsection .text.libunwind, \"ax\"\n"
        ".balign " PAGE_TEXT "\n"
        "libunwind_file: .incbin \"" LIBUNWIND_PATH "\"\n"
        "libunwind_file_end: .skip 128 * 1024 + 2 * " PAGE_TEXT ", 0\n"
        ".balign " PAGE_TEXT ", 0\n"
        "libunwind_room_end:\n"
        ".popsection");

/* It allocates once, and never frees that. */
static void *allocate(size_t bytes)
{
    static _Alignas(16) uint8_t memory[256 * KIB];
    static size_t used_bytes;
    if (bytes > sizeof memory - used_bytes)
        return NULL;
    used_bytes += round_up(bytes, 16);
    return memory + used_bytes - round_up(bytes, 16);
}

static void *allocate_array(size_t count, size_t size)
{
    return allocate(count * size);
}

static int succeed(void)
{
    return 0;
}

/* Its mutexes guard a few instructions each. One word stands for them all, so that a forked child
 * can start with it free. */
enum { FREE, HELD, AWAITED };
static PER_IMAGE uint32_t lock_state;
static THREAD_LOCAL uint8_t lock_depth;

/* It sleeps, since a real-time thread that spun would keep the holder from running. */
static int lock(void)
{
    if (lock_depth++ || COMPARE_AND_SET(lock_state, FREE, HELD))
        return 0;
    uint64_t start_ns = clock_now_ns();
    while (EXCHANGE(lock_state, AWAITED) != FREE)
        SYSCALL(futex, &lock_state, FUTEX_WAIT_PRIVATE, AWAITED);
    recorder_note_wait(start_ns);
    return 0;
}

static int unlock(void)
{
    if (!--lock_depth && EXCHANGE(lock_state, FREE) == AWAITED)
        SYSCALL(futex, &lock_state, FUTEX_WAKE_PRIVATE, 1);
    return 0;
}

static int fail(void)
{
    return -1;
}

static void *stand_in_for(const char *name)
{
    /* As it starts, it would open a pipe and keep it. It does without if it cannot. */
    static const struct {
        const char *name;
        void *function;
    } stand_ins[] = {{"malloc", allocate},
                     {"calloc", allocate_array},
                     {"free", succeed},
                     {"pthread_mutex_lock", lock},
                     {"pthread_mutex_unlock", unlock},
                     {"sigprocmask", succeed},
                     {"pipe", fail},
                     {"pipe2", fail}};
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
        if (texts_are_equal(stand_ins[i].name, name))
            return stand_ins[i].function;
    return NULL;
}

/* What is neither its own nor glibc's serves parts of it that are not used here. */
static uintptr_t resolve(const struct link_map *library, size_t index)
{
    const Elf64_Sym *symbol = (const Elf64_Sym *)dynamic_table(library, DT_SYMTAB) + index;
    if (symbol->st_shndx != SHN_UNDEF)
        return library->l_addr + symbol->st_value;
    const char *name = (const char *)dynamic_table(library, DT_STRTAB) + symbol->st_name;
    void *function = stand_in_for(name) ?: lookup_in_libc(name);
    bool is_weak = ELF64_ST_BIND(symbol->st_info) == STB_WEAK;
    return function || is_weak ? (uintptr_t)function : (uintptr_t)fail;
}

static void relocate(const struct link_map *library, Elf64_Sxword table_tag, Elf64_Sxword size_tag)
{
    const Elf64_Rela *entry = dynamic_table(library, table_tag);
    for (size_t left = dynamic_value(library, size_tag) / sizeof *entry; left--; entry++) {
        uintptr_t *place = (uintptr_t *)(library->l_addr + entry->r_offset);
        uint32_t type = ELF64_R_TYPE(entry->r_info);
        if (type == ARCH_RELOCATION_RELATIVE)
            *place = library->l_addr + entry->r_addend;
        else if (ARCH_RELOCATES_SYMBOL(type))
            *place = resolve(library, ELF64_R_SYM(entry->r_info)) + entry->r_addend;
    }
}

/* The packed form: an even entry is an address, and an odd one a bitmap of the words after it. */
static void relocate_packed(const struct link_map *library)
{
    enum { RELR_SIZE = 35, RELR = 36, BITMAP_WORDS = 63 }; /* not in older headers */
    const uint64_t *entry = dynamic_table(library, RELR);
    uintptr_t next = library->l_addr;
    for (size_t left = dynamic_value(library, RELR_SIZE) / sizeof *entry; left--; entry++) {
        bool is_bitmap = *entry & 1;
        uintptr_t *places = (uintptr_t *)(is_bitmap ? next : library->l_addr + *entry);
        for (uint64_t bits = is_bitmap ? *entry >> 1 : 1; bits; bits &= bits - 1)
            places[__builtin_ctzl(bits)] += library->l_addr;
        next = (uintptr_t)(places + (is_bitmap ? BITMAP_WORDS : 1));
    }
}

/* Code lies at its address already. Data is further on in memory than in the file. */
static bool place_segment(const Elf64_Phdr *segment)
{
    if (!(segment->p_flags & PF_W))
        return segment->p_offset == segment->p_vaddr;
    uint8_t *start = libunwind_file + segment->p_vaddr, *zeroed = start + segment->p_filesz;
    uintptr_t first = page_start((uintptr_t)start), end = (uintptr_t)start + segment->p_memsz;
    if (end > (uintptr_t)libunwind_room_end ||
        SYSCALL(mprotect, first, end - first, PROT_READ | PROT_WRITE) != 0)
        return false;
    memmove(start, libunwind_file + segment->p_offset, segment->p_filesz);
    end = min_u64(end, (uintptr_t)libunwind_file_end);
    if (end > (uintptr_t)zeroed)
        memset(zeroed, 0, end - (uintptr_t)zeroed);
    return true;
}

bool libunwind_load(struct libunwind *functions)
{
    const Elf64_Ehdr *header = (const void *)libunwind_file;
    const Elf64_Phdr *segments = (const void *)(libunwind_file + header->e_phoff);
    struct link_map library = {.l_addr = (uintptr_t)libunwind_file};
    /* Backwards, so that no data is moved over data that has yet to move. */
    for (size_t i = header->e_phnum; i--;) {
        if (segments[i].p_type == PT_LOAD && !place_segment(&segments[i]))
            return false;
        if (segments[i].p_type == PT_DYNAMIC)
            library.l_ld = (void *)(libunwind_file + segments[i].p_vaddr);
    }
    relocate_packed(&library);
    relocate(&library, DT_RELA, DT_RELASZ);
    relocate(&library, DT_JMPREL, DT_PLTRELSZ);
    *functions = (struct libunwind){
        .create_space = lookup_in(&library, TEXT_OF(unw_create_addr_space)),
        .set_caching_policy = lookup_in(&library, TEXT_OF(unw_set_caching_policy)),
        .init_remote = lookup_in(&library, TEXT_OF(unw_init_remote)),
        .step = lookup_in(&library, TEXT_OF(unw_step)),
        .get_register = lookup_in(&library, TEXT_OF(unw_get_reg)),
        .search_table = lookup_in(&library, TEXT_OF(UNW_OBJ(dwarf_search_unwind_table)))};
    return functions->create_space && functions->set_caching_policy && functions->init_remote &&
           functions->step && functions->get_register && functions->search_table;
}
