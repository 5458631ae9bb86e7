#include "run/new_capture.h"

#include "base/clock.h"
#include "base/file_io.h"
#include "base/text.h"
#include "symbols/store.h"
#include "trace/capture.h"
#include "trace/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <heaplock/out_pattern.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

char *new_capture_default_path(const char *program, pid_t pid)
{
    return xasprintf("heaplock.%s.%d.hl", path_base_name(program), (int)pid);
}

static const char *variable(const char *name)
{
    return getenv(name);
}

static void add_piece(void *path, const char *piece)
{
    text_append(path, "%s", piece);
}

char *new_capture_fill_in(const char *pattern, pid_t pid, struct error *error)
{
    char *path = NULL, number[16], host[HOST_NAME_MAX + 1] = "";
    snprintf(number, sizeof number, "%d", (int)pid);
    gethostname(host, sizeof host);
    struct hl_out_pattern filler = {number, host, variable, add_piece, &path, ""};
    if (hl_out_pattern_fill(&filler, pattern))
        return path;
    free(path);
    error_set(error, "-o %s: the variable %s is not set; set it, or use %%p for the pid", pattern,
              filler.name);
    return NULL;
}

/* Several at once, as under mpiexec, are the usual reason for a name that is taken. */
static bool suggest_pattern(struct error *error)
{
    static const char *const ranks[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
                                        "SLURM_PROCID"};
    size_t found = 0;
    while (found < COUNT_OF(ranks) && !getenv(ranks[found]))
        found++;
    struct error cause = *error;
    return error_set(error,
                     "%s. To give each process its own, use %%p, %%h or a variable in the name, as "
                     "in -o 'run.%s%s%s.hl'",
                     cause.text, found < COUNT_OF(ranks) ? "%q{" : "%p",
                     found < COUNT_OF(ranks) ? ranks[found] : "",
                     found < COUNT_OF(ranks) ? "}" : "");
}

static size_t count_entries(const char *path)
{
    DIR *listing = opendir(path);
    size_t count = 0;
    for (const struct dirent *entry = NULL; listing && (entry = readdir(listing));)
        count += strcmp(entry->d_name, ".") && strcmp(entry->d_name, "..");
    if (listing)
        closedir(listing);
    return count;
}

/* A command that was killed may have left only an empty control file. */
static bool remove_if_empty(const char *path)
{
    char *control = xasprintf("%s/" HL_CONTROL_FILE, path);
    struct stat status;
    if (lstat(control, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size &&
        count_entries(path) == 1)
        unlink(control);
    free(control);
    return rmdir(path) == 0;
}

static bool clear_the_way(const char *path, bool force, struct error *error)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return true;
    if (capture_form_of(path) == CAPTURE_NONE)
        return (S_ISDIR(status.st_mode) && (force ? remove_if_empty(path) : rmdir(path) == 0)) ||
               error_set(error, "%s exists and is not a capture; choose another name with -o",
                         path);
    if (!force)
        return error_set(error, "%s exists; add --force to replace it, or choose another name",
                         path);
    return capture_remove(path, error);
}

bool new_capture_clear_the_way(const char *path, bool force, struct error *error)
{
    return clear_the_way(path, force, error) || suggest_pattern(error);
}

static uint64_t inode_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

bool new_capture_create(const char *path, struct control *control, struct error *error)
{
    union {
        struct hl_control fields;
        char bytes[HL_CONTROL_BYTES];
    } page = {.bytes = ""};
    memcpy(page.fields.magic, HL_CONTROL_MAGIC, sizeof page.fields.magic);
    page.fields.version = HL_FORMAT_VERSION;
    page.fields.origin_ns = clock_monotonic_ns();
    page.fields.runs = 1;
    page.fields.root_inode = inode_of("/");
    page.fields.mount_namespace = inode_of("/proc/self/ns/mnt");
    if (mkdir(path, 0700) != 0) {
        bool is_taken = errno == EEXIST;
        error_set(error, "cannot create %s: %s", path, strerror(errno));
        return is_taken && suggest_pattern(error);
    }
    char *name = xasprintf("%s/" HL_CONTROL_FILE, path);
    int file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool written = file >= 0 && write_at(file, &page, sizeof page, 0);
    if (!written) {
        error_set(error, "cannot write %s: %s", name, strerror(errno));
        unlink(name);
        rmdir(path);
    }
    close_if_open(file);
    free(name);
    if (written && control_open(control, path, error)) {
        flock(control->fd, LOCK_SH); /* where there are no locks, the live files show it in use */
        return true;
    }
    if (written)
        capture_remove(path, &(struct error){""});
    return false;
}

void new_capture_finish(const struct control *control, const struct kept_files *kept,
                        struct error *warning)
{
    struct error error;
    if (control->page->failure)
        error_set(warning, "%s is incomplete, because %s", control->folder,
                  failure_text(control->page->failure));
    if (!symbols_store(control->folder, kept, &error) && !*warning->text)
        error_set(warning, "symbols were not stored, so keep the binaries: %s", error.text);
}
