#include "symbols/file_search.h"

#include "base/file_io.h"
#include "symbols/kept_files.h"

#include <errno.h>
#include <fts.h>
#include <glob.h>
#include <limits.h>
#include <unistd.h>

/* A file somewhere under HEAPLOCK_DEBUG_DIRS. */
struct copied_file {
    char *path;
    char *build_id; /* hexadecimal; null until it is asked for */
};

const char *const *debug_folders(void)
{
    static text_list folders;
    if (folders.count)
        return folders.items;
    static char *list;
    list = xstrdup(getenv("HEAPLOCK_DEBUG_DIRS") ?: "");
    for (char *rest = list, *folder; (folder = strsep(&rest, ":"));)
        if (*folder)
            vec_push(&folders, folder);
    vec_push(&folders, NULL);
    return folders.items;
}

static const char *why_unopened(void)
{
    return errno == ENOENT ? "is missing" : "cannot be read";
}

static const char *perf_map_problem(const char *path, const struct module_record *module)
{
    struct stat status;
    int descriptor = open_regular_file(path, &status);
    close_if_open(descriptor);
    return descriptor < 0                                 ? why_unopened()
           : file_modified_ns(&status) < module->mtime_ns ? "is of an earlier process"
                                                          : NULL;
}

const char *file_problem(const char *path, const struct module_record *module)
{
    if (module_is_perf_map(module))
        return perf_map_problem(path, module);
    struct elf_file file = {0};
    struct stat status;
    if (!elf_open(&file, path, &status))
        return why_unopened();
    bool is_same = module->build_id.length ? elf_has_build_id(file.elf, module->build_id)
                                           : (uint64_t)status.st_size == module->file_bytes &&
                                                 file_modified_ns(&status) == module->mtime_ns;
    elf_close(&file);
    return is_same                   ? NULL
           : module->build_id.length ? "has changed since it was recorded (its build ID differs)"
                                     : "has changed since it was recorded";
}

/* Takes the path, and gives it back if it is the module's. */
static char *if_recorded(char *path, const struct module_record *module)
{
    if (!file_problem(path, module))
        return path;
    free(path);
    return NULL;
}

/* A file that has no path any more can still be opened through a link in /proc: by anyone who may
 * look at the process if that has it open, and by root if it is only mapped. */
static char *among_deleted(const char *process_folder, const char *links,
                           const struct module_record *module)
{
    char *pattern = xasprintf("%s/%s/*", process_folder, links), *found = NULL;
    glob_t entries = {0};
    glob(pattern, GLOB_NOSORT, NULL, &entries);
    for (size_t i = 0; i < entries.gl_pathc && !found; i++) {
        char target[PATH_MAX] = "";
        if (readlink(entries.gl_pathv[i], target, sizeof target - 1) > 0 &&
            text_ends_with(target, " (deleted)"))
            found = if_recorded(xstrdup(entries.gl_pathv[i]), module);
    }
    globfree(&entries);
    free(pattern);
    return found;
}

char *file_in_process(const char *process_folder, const struct module_record *module)
{
    char *found = if_recorded(xasprintf("%s/root%s", process_folder, module->path.bytes), module);
    if (found || module_is_perf_map(module))
        return found;
    return if_recorded(xasprintf("%s/exe", process_folder), module)
               ?: among_deleted(process_folder, "fd", module)
                      ?: among_deleted(process_folder, "map_files", module);
}

static char *in_processes(struct file_search *search, const struct module_record *module)
{
    if (search->capture && !search->has_process_folders)
        search->process_folders = capture_process_folders(search->capture);
    search->has_process_folders = true;
    char *found = NULL;
    vec_each (folder, &search->process_folders)
        found = found ?: file_in_process(*folder, module);
    return found;
}

static void list_copies(struct file_search *search)
{
    search->has_copies = true;
    FTS *tree = *debug_folders()
                    ? fts_open((char *const *)debug_folders(),
                               FTS_PHYSICAL | FTS_COMFOLLOW | FTS_XDEV | FTS_NOCHDIR, NULL)
                    : NULL;
    if (!tree)
        return;
    for (const FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
            vec_push(&search->copies, (struct copied_file){.path = xstrdup(entry->fts_path)});
    fts_close(tree);
}

static const char *build_id_of(struct copied_file *copy)
{
    if (!copy->build_id) {
        struct elf_file file = {0};
        elf_open(&file, copy->path, &(struct stat){0});
        copy->build_id = build_id_to_hex(elf_build_id(file.elf));
        elf_close(&file);
    }
    return copy->build_id;
}

/* Without a build ID, only a file of the same name can be taken for it. */
static char *among_copies(struct file_search *search, const struct module_record *module)
{
    char *found = NULL;
    for (const char *const *folder = debug_folders(); *folder && !found; folder++)
        found = if_recorded(xasprintf("%s/%s", *folder, module->path.bytes), module);
    if (!found && !search->has_copies)
        list_copies(search);
    char *build_id = build_id_to_hex(module->build_id);
    vec_each (copy, &search->copies)
        if (!found && (*build_id ? strcmp(build_id_of(copy), build_id) == 0
                                 : strcmp(path_base_name(copy->path),
                                          path_base_name(module->path.bytes)) == 0))
            found = if_recorded(xstrdup(copy->path), module);
    free(build_id);
    return found;
}

char *file_search_find(struct file_search *search, const struct module_record *module,
                       const char **problem)
{
    *problem = file_problem(module->path.bytes, module);
    /* Another namespace's process may have the same pid, so a map is best found through its own. */
    if (!module_was_a_file(module) || (!*problem && !module_is_perf_map(module)))
        return *problem ? NULL : xstrdup(module->path.bytes);
    char *kept = search->kept ? kept_files_path(search->kept, module, KEPT_BINARY) : NULL;
    return (kept ? if_recorded(kept, module) : NULL)
               ?: in_processes(search, module)
                      ?: *problem ? among_copies(search, module) : xstrdup(module->path.bytes);
}

void file_search_free(struct file_search *search)
{
    vec_each (folder, &search->process_folders)
        free((char *)*folder);
    vec_free(&search->process_folders);
    vec_each (copy, &search->copies) {
        free(copy->path);
        free(copy->build_id);
    }
    vec_free(&search->copies);
}
