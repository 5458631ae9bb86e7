/* Finds a binary's separate debug file on this machine. */
#ifndef SYMBOLS_DEBUG_SEARCH_H
#define SYMBOLS_DEBUG_SEARCH_H

#include "symbols/file_search.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

/* Where a debug folder has the file for a build ID. Allocated. */
char *debug_file_path(const char *folder, struct text build_id);
/* Searches by build ID, then by the binary's debug link. The binary need not be open. */
bool debug_file_open(struct elf_file *file, const struct file_search *places,
                     const struct module_record *module, Elf *binary);

#endif
