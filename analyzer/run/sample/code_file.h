/* The binaries that sampled processes run, opened for their unwind tables. Processes share them.
 * Addresses are the ELF file's own. */
#ifndef RUN_SAMPLE_CODE_FILE_H
#define RUN_SAMPLE_CODE_FILE_H

#include "base/hash.h"
#include "run/sample/log.h"
#include "run/sample/snapshot.h"
#include "symbols/elf_file.h"
#include "symbols/kept_files.h"

#include <elfutils/libdw.h>

#define VDSO_MAPPING "[vdso]"

struct code_file {
    uint32_t module;   /* in the log */
    Dwarf_CFI *tables; /* null if it has none */
    bool is_jvm;
    GElf_Shdr hooks, heap_hooks; /* zeroed unless it is the recorder */

    /* Private. */
    struct file_identity {
        uint64_t device, inode, bytes, modified_ns;
    } identity;
    struct elf_file file;
    const uint8_t *bytes;
    size_t size, users;
    VEC(GElf_Phdr) segments;
    UT_hash_handle hh;
};

struct code_files {
    struct sample_log *log; /* null if the files are only for unwinding */
    struct kept_files *kept;
    struct code_file *open; /* private */
};

/* For the file that a process has mapped under this name. One that has lost its name is read from
 * the process's memory. Null if it is no ELF file, or out of reach. */
struct code_file *code_file_open(struct code_files *files, struct live_memory *process,
                                 const char *path, uint64_t inode);
/* One more user for an open file. Takes null, as does the next. */
struct code_file *code_file_share(struct code_file *file);
/* With its last user, it no longer keeps its file system busy. */
void code_file_close(struct code_files *files, struct code_file *file);

/* False if no segment of code has this offset in the file. */
bool code_file_address(const struct code_file *file, uint64_t offset, uint64_t *address);
/* Null unless the file has that many there. */
const uint8_t *code_file_bytes(const struct code_file *file, uint64_t address, size_t count);
/* Where the function at an address starts; 0 if the unwind tables do not say. */
uint64_t code_file_function(const struct code_file *file, uint64_t address);

#endif
