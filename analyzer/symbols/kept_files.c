/* An open file keeps its file system from being unmounted, which a program would notice. So one is
 * held open only on a mount that is in use anyway, and others are copied. */
#include "symbols/kept_files.h"

#include "base/file_io.h"
#include "base/hash.h"
#include "symbols/debug_search.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
    MOST_COPIED_BYTES = 1 << 30,
    MOST_PRECAUTION_BYTES = 64 << 20, /* for a copy of a file that is still at its path */
};

struct kept_file {
    char *key;
    int descriptors[KEPT_KINDS];
    bool is_copy; /* of the binary */
    UT_hash_handle hh;
};

struct kept_files {
    pthread_mutex_t lock;
    struct kept_file *files;
    uint64_t busy_mounts[4], copied_bytes;
};

/* 0 if the kernel does not say. */
static uint64_t mount_of(const char *path)
{
    struct statx status = {0};
    statx(AT_FDCWD, path, 0, STATX_MNT_ID, &status);
    return status.stx_mask & STATX_MNT_ID ? status.stx_mnt_id + 1 : 0;
}

struct kept_files *kept_files_create(const char *capture_path)
{
    struct kept_files *kept = xcalloc(1, sizeof *kept);
    *kept =
        (struct kept_files){.lock = PTHREAD_MUTEX_INITIALIZER,
                            .busy_mounts = {mount_of("/"), mount_of("."), mount_of(capture_path),
                                            mount_of("/proc/self/exe")}};
    return kept;
}

static void free_file(struct kept_file *file)
{
    for (int kind = 0; kind < KEPT_KINDS; kind++)
        close_if_open(file->descriptors[kind]);
    free(file->key);
    free(file);
}

void kept_files_free(struct kept_files *kept)
{
    if (kept)
        hash_free_all(kept->files, free_file);
    free(kept);
}

static char *key_of(const struct module_record *module)
{
    return module->build_id.length
               ? build_id_to_hex(module->build_id)
               : xasprintf("%s %llu", module->path.bytes, (unsigned long long)module->mtime_ns);
}

static struct kept_file *find(const struct kept_files *kept, const struct module_record *module)
{
    char *key = key_of(module);
    struct kept_file *file = NULL;
    HASH_FIND_STR(kept->files, key, file);
    free(key);
    return file;
}

static bool may_hold(const struct kept_files *kept, const char *path)
{
    uint64_t mount = mount_of(path);
    for (size_t i = 0; mount && i < COUNT_OF(kept->busy_mounts); i++)
        if (kept->busy_mounts[i] == mount)
            return true;
    return false;
}

/* Adds what the copy lacks, and makes it first if it is -1. */
static void copy_file(struct kept_files *kept, int *copy, const char *path, uint64_t most_bytes)
{
    struct stat status;
    int source = open_regular_file(path, &status);
    off_t done = *copy < 0 ? 0 : (off_t)file_size(*copy);
    uint64_t wanted = source >= 0 && status.st_size > done ? (uint64_t)(status.st_size - done) : 0;
    if (wanted && wanted <= most_bytes && kept->copied_bytes + wanted <= MOST_COPIED_BYTES) {
        if (*copy < 0)
            *copy = open(getenv("TMPDIR") ?: P_tmpdir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
        kept->copied_bytes += wanted;
        while (done < status.st_size &&
               sendfile(*copy, source, &done, (size_t)(status.st_size - done)) > 0)
            continue;
        futimens(*copy, (struct timespec[]){status.st_atim, status.st_mtim});
        /* A part of a binary would pass for the whole, by its build ID. */
        if (done < status.st_size) {
            close_if_open(*copy);
            *copy = -1;
        }
    }
    close_if_open(source);
}

static void keep_binary(struct kept_files *kept, struct kept_file *file, const char *process_folder,
                        const struct module_record *module)
{
    bool is_in_reach = !module_is_perf_map(module) && !file_problem(module->path.bytes, module);
    char *path =
        is_in_reach ? xstrdup(module->path.bytes) : file_in_process(process_folder, module);
    int *descriptor = &file->descriptors[KEPT_BINARY];
    if (path && (file->is_copy = file->is_copy || !may_hold(kept, path)))
        copy_file(kept, descriptor, path, is_in_reach ? MOST_PRECAUTION_BYTES : MOST_COPIED_BYTES);
    else if (path)
        *descriptor = open_regular_file(path, &(struct stat){0});
    free(path);
    if (is_in_reach || !module->build_id.length)
        return;
    char *folder = xasprintf("%s/root" SYSTEM_DEBUG_FOLDER, process_folder);
    path = debug_file_path(folder, module->build_id);
    copy_file(kept, &file->descriptors[KEPT_DEBUG_FILE], path, MOST_COPIED_BYTES);
    free(path);
    free(folder);
}

static void add_locked(struct kept_files *kept, const char *process_folder,
                       const struct module_record *module)
{
    struct kept_file *file = find(kept, module);
    /* The rest of `record` needs descriptors too. */
    if (!module_was_a_file(module) ||
        (!file && HASH_COUNT(kept->files) >= (unsigned)getdtablesize() / (2 * KEPT_KINDS)))
        return;
    if (!file) {
        file = xcalloc(1, sizeof *file);
        *file = (struct kept_file){.key = key_of(module), .descriptors = {-1, -1}};
        HASH_ADD_KEYPTR(hh, kept->files, file->key, strlen(file->key), file);
    }
    if (file->descriptors[KEPT_BINARY] < 0 || (file->is_copy && module_is_perf_map(module)))
        keep_binary(kept, file, process_folder, module);
}

void kept_files_add(struct kept_files *kept, const char *process_folder,
                    const struct module_record *module)
{
    pthread_mutex_lock(&kept->lock);
    add_locked(kept, process_folder, module);
    pthread_mutex_unlock(&kept->lock);
}

char *kept_files_path(const struct kept_files *kept, const struct module_record *module,
                      enum kept_kind kind)
{
    const struct kept_file *file = find(kept, module);
    return file && file->descriptors[kind] >= 0
               ? xasprintf("/proc/self/fd/%d", file->descriptors[kind])
               : NULL;
}
