#include "unwind/backtrace.h"

#include "sys/kernel.h"
#include "sys/lookup.h"
#include "unwind/modules.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_LINES = 32 };

struct file_view {
    const uint8_t *bytes;
    uint64_t size;
};

/* Null if it runs past the file's end. */
static const void *part_of(struct file_view file, uint64_t offset, uint64_t bytes)
{
    return offset <= file.size && bytes <= file.size - offset ? file.bytes + offset : NULL;
}

static const char *find_in_table(struct file_view file, const Elf64_Shdr *table,
                                 const Elf64_Shdr *strings, uint64_t address)
{
    const Elf64_Sym *symbols = part_of(file, table->sh_offset, table->sh_size);
    const char *names = part_of(file, strings->sh_offset, strings->sh_size);
    if (!symbols || !names || !strings->sh_size || names[strings->sh_size - 1])
        return NULL;
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++)
        if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
            address - symbols[i].st_value < symbols[i].st_size &&
            symbols[i].st_name < strings->sh_size)
            return names + symbols[i].st_name;
    return NULL;
}

static const char *find_name(struct file_view file, uint64_t address)
{
    const Elf64_Ehdr *header = part_of(file, 0, sizeof *header);
    const Elf64_Shdr *sections =
        header ? part_of(file, header->e_shoff, header->e_shnum * sizeof *sections) : NULL;
    const char *name = NULL;
    for (size_t i = 0; sections && !name && i < header->e_shnum; i++)
        if ((sections[i].sh_type == SHT_SYMTAB || sections[i].sh_type == SHT_DYNSYM) &&
            sections[i].sh_link < header->e_shnum)
            name = find_in_table(file, &sections[i], &sections[sections[i].sh_link], address);
    return name;
}

static void add_function_name(struct text *text, const char *path, uint64_t address)
{
    long descriptor = SYSCALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    long size = SYSCALL(lseek, descriptor, 0, SEEK_END);
    long bytes = SYSCALL(mmap, 0, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    SYSCALL(close, descriptor);
    if (bytes < 0)
        return;
    const char *name = find_name((struct file_view){(void *)bytes, (uint64_t)size}, address);
    if (name) {
        text_add(text, name);
        text_add(text, " in ");
    }
    SYSCALL(munmap, bytes, size);
}

void backtrace_describe(struct text *text, const struct last_walk *last_walk)
{
    for (size_t i = last_walk->count, lines = 0; i-- && lines < MAX_LINES;) {
        const struct step *step = &last_walk->steps[i];
        uintptr_t ip = arch_code_address(step->value);
        const struct link_map *module =
            step->is_return_address && step->frame ? module_containing((void *)ip) : NULL;
        if (!module)
            continue;
        const char *path = module_path(module);
        uint64_t address = ip - 1 - module->l_addr;
        text_add(text, "    ");
        add_function_name(text, path, address);
        text_add(text, path_base_name(path));
        text_add(text, "+0x");
        text_add_number(text, address, 16);
        text_add(text, "\n");
        lines++;
    }
}
