/* An open ELF file, and its sections. */
#ifndef SYMBOLS_ELF_FILE_H
#define SYMBOLS_ELF_FILE_H

#include "trace/record.h"

#include <gelf.h>
#include <sys/stat.h>

struct elf_file {
    Elf *elf; /* null if not open */
    int descriptor;
    char *image; /* its bytes, if it is in no file */
};

/* False with errno, or with errno 0. */
bool elf_open(struct elf_file *file, const char *path, struct stat *status);
/* Only if it has that build ID. */
bool elf_open_build(struct elf_file *file, const char *path, struct text build_id);
/* The symbols that Fedora and RHEL pack into .gnu_debugdata: the functions that are not exported.
 */
bool elf_open_mini_debug_info(struct elf_file *file, Elf *binary);
/* Keeps the file readable. A capture may have more modules than we may have descriptors. */
void elf_release_descriptor(struct elf_file *file);
void elf_close(struct elf_file *file);

/* Allocated. */
char *build_id_to_hex(struct text build_id);

/* These take a null `elf` too. */
struct text elf_build_id(Elf *elf); /* empty if it has none */
bool elf_has_build_id(Elf *elf, struct text build_id);
Elf_Scn *elf_section_of_type(Elf *elf, unsigned type, GElf_Shdr *header);
Elf_Scn *elf_section_named(Elf *elf, const char *wanted, GElf_Shdr *header);
/* The size of its .debug_info once inflated; 0 if it has none. */
uint64_t elf_debug_info_bytes(Elf *elf);

#endif
