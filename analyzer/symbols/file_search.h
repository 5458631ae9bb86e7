/* Finds a recorded module's binary or perf map, but only one that is provably the one recorded.
 * Nothing here uses the network. */
#ifndef SYMBOLS_FILE_SEARCH_H
#define SYMBOLS_FILE_SEARCH_H

#include "symbols/elf_file.h"
#include "trace/capture.h"

/* Where to look besides a module's own path. A zeroed one looks only in HEAPLOCK_DEBUG_DIRS. */
struct file_search {
    const struct capture *capture; /* whose running processes may lead to their files; or null */
    const struct kept_files *kept; /* or null */

    /* Private, and made when first needed. */
    text_list process_folders;
    VEC(struct copied_file) copies;
    bool has_process_folders, has_copies;
};

/* A path by which a process, given by its folder in /proc, leads to the module's file. Allocated,
 * or null. */
char *file_in_process(const char *process_folder, const struct module_record *module);
/* Null if the file at `path` is the module's, or else a phrase that says why not. */
const char *file_problem(const char *path, const struct module_record *module);
/* Allocated; or null, with `*problem` set to why the module's own path will not do. */
char *file_search_find(struct file_search *search, const struct module_record *module,
                       const char **problem);
/* The folders in HEAPLOCK_DEBUG_DIRS, up to a null. */
const char *const *debug_folders(void);
void file_search_free(struct file_search *search);

#endif
