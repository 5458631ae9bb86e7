#include "trace/folder.h"

#include "base/file_io.h"
#include "base/output_file.h"
#include "heaplock/format/control.h"
#include "heaplock/format/digest.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

typedef VEC(char *) entry_names;

int folder_open_file(int folder, const char *name, int flags)
{
    /* Without O_NONBLOCK, a FIFO in a file's place would hang the open. */
    int descriptor =
        openat(folder, name, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0600);
    struct stat status;
    if (descriptor < 0 || (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)))
        return descriptor;
    close(descriptor);
    errno = EINVAL;
    return -1;
}

struct file_name image_file_name(uint32_t pid, uint32_t serial, const char *suffix)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, "%u.%u%s", pid, serial, suffix);
    return name;
}

int folder_open_image(int folder, uint32_t pid, uint32_t serial, const char *suffix, int flags)
{
    struct file_name name = image_file_name(pid, serial, suffix);
    return folder_open_file(folder, name.text, flags);
}

enum image_state image_state_of(int folder, uint32_t pid, uint32_t serial,
                                struct hl_live_header *header)
{
    struct hl_live_header copy = {0};
    int live = folder_open_image(folder, pid, serial, HL_LIVE_SUFFIX, O_RDONLY);
    enum image_state state = live < 0 ? IMAGE_ENDED : live_file_state(live, pid, &copy);
    close_if_open(live);
    if (header)
        *header = copy;
    return state;
}

static bool list_entries(int folder, entry_names *entries)
{
    int descriptor = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!listing) {
        close_if_open(descriptor);
        return false;
    }
    for (struct dirent *entry; (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            vec_push(entries, xstrdup(entry->d_name));
    closedir(listing);
    return true;
}

static void free_entries(entry_names *entries)
{
    vec_each (entry, entries)
        free(*entry);
    vec_free(entries);
}

static bool parse_image_name(const char *entry, struct image_name *name)
{
    char *rest = NULL;
    *name = (struct image_name){.pid = (uint32_t)strtoul(entry, &rest, 10)};
    if (*rest != '.')
        return false;
    name->serial = (uint32_t)strtoul(rest + 1, &rest, 10);
    name->has_trace = strcmp(rest, HL_TRACE_SUFFIX) == 0;
    name->has_live = strcmp(rest, HL_LIVE_SUFFIX) == 0;
    if (!name->has_trace && !name->has_live && strcmp(rest, HL_DIGEST_SUFFIX) != 0)
        return false;
    struct file_name canonical = image_file_name(name->pid, name->serial, rest);
    return strcmp(entry, canonical.text) == 0;
}

static int compare_images(const void *left, const void *right)
{
    const struct image_name *a = left, *b = right;
    if (a->serial != b->serial)
        return a->serial < b->serial ? -1 : 1;
    return (a->pid > b->pid) - (a->pid < b->pid);
}

bool folder_list_images(int folder, image_names *names)
{
    entry_names entries = {0};
    names->count = 0;
    if (!list_entries(folder, &entries))
        return false;
    struct image_name name;
    vec_each (entry, &entries)
        if (parse_image_name(*entry, &name) && (name.has_trace || name.has_live))
            vec_push(names, name);
    free_entries(&entries);

    vec_sort(names, compare_images);
    size_t kept = 0;
    vec_each (next, names) {
        if (kept && compare_images(&names->items[kept - 1], next) == 0)
            names->items[kept - 1].has_trace = names->items[kept - 1].has_live = true;
        else
            names->items[kept++] = *next;
    }
    names->count = kept;
    return true;
}

static int open_control(const char *path)
{
    char *control_path = xasprintf("%s/" HL_CONTROL_FILE, path);
    int control = folder_open_file(AT_FDCWD, control_path, O_RDONLY);
    free(control_path);
    return control;
}

/* A trailing slash would make the system follow a symlink. */
static char *without_trailing_slashes(const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return xstrndup(path, length);
}

enum capture_form capture_form_of(const char *path)
{
    char *name = without_trailing_slashes(path);
    struct stat status;
    bool is_folder = lstat(name, &status) == 0 && S_ISDIR(status.st_mode);
    int descriptor = is_folder ? open_control(name) : folder_open_file(AT_FDCWD, name, O_RDONLY);
    free(name);

    struct hl_file_header header;
    bool read = read_at(descriptor, &header, sizeof header, 0);
    close_if_open(descriptor);
    const char *magic = is_folder ? HL_CONTROL_MAGIC : HL_TRACE_MAGIC;
    if (!read || memcmp(header.magic, magic, sizeof header.magic) != 0)
        return CAPTURE_NONE;
    if (is_folder)
        return CAPTURE_FOLDER;
    return header.kind == HL_FILE_PACK ? CAPTURE_PACKED : CAPTURE_NONE;
}

/* A fold has the lock for one rename, unless it was stopped just then. Without the lock, a digest
 * that changes is still noticed. */
void folder_hold_off_folds(int folder)
{
    enum { PATIENCE_MS = 1000 };
    for (int waited_ms = 0; waited_ms < PATIENCE_MS; waited_ms++) {
        if (flock(folder, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return;
        usleep(1000);
    }
}

bool folder_is_running(int folder)
{
    int control = folder_open_file(folder, HL_CONTROL_FILE, O_RDONLY);
    bool running = control >= 0 && file_is_held(control);
    /* Only `heaplock attach` sets it, and that image ends with it, however far it had come. */
    uint64_t given_bytes = 0;
    read_at(control, &given_bytes, sizeof given_bytes,
            offsetof(struct hl_control, given_live_bytes));
    close_if_open(control);
    image_names names = {0};
    if (!running && !given_bytes)
        folder_list_images(folder, &names);
    vec_each (name, &names) {
        if (running || !name->has_live)
            continue;
        int live = folder_open_image(folder, name->pid, name->serial, HL_LIVE_SUFFIX, O_RDONLY);
        running = live >= 0 ? live_file_is_in_use(live, name->pid) : errno == EACCES;
        close_if_open(live);
    }
    vec_free(&names);
    return running;
}

bool capture_is_running(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool running = folder >= 0 && folder_is_running(folder);
    close_if_open(folder);
    return running;
}

static bool is_capture_file(int folder, const char *entry)
{
    static const char *const fixed_names[] = {HL_CONTROL_FILE, HL_EVENTS_FILE, HL_SYMBOLS_FILE,
                                              HL_EVENTS_DIGEST_FILE, CAPTURE_NOTES_FILE};
    struct image_name name;
    bool known = parse_image_name(entry, &name) ||
                 strncmp(entry, OUTPUT_TEMPORARY_PREFIX, strlen(OUTPUT_TEMPORARY_PREFIX)) == 0;
    for (size_t i = 0; i < COUNT_OF(fixed_names); i++)
        known |= strcmp(entry, fixed_names[i]) == 0;
    struct stat status;
    return known && fstatat(folder, entry, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           !S_ISDIR(status.st_mode);
}

static bool cannot_remove(const char *path, struct error *error)
{
    return error_set(error, "cannot remove %s: %s", path, strerror(errno));
}

static bool remove_entries(int folder, const entry_names *entries, const char *path,
                           struct error *error)
{
    vec_each (entry, entries)
        if (!is_capture_file(folder, *entry))
            return error_set(error, "%s holds %s, which is no part of a capture: move that away",
                             path, *entry);
    /* The control page goes last, so that what a failure leaves is still known for a capture. */
    vec_each (entry, entries)
        if (strcmp(*entry, HL_CONTROL_FILE) != 0 && unlinkat(folder, *entry, 0) != 0)
            return cannot_remove(path, error);
    return (unlinkat(folder, HL_CONTROL_FILE, 0) == 0 && rmdir(path) == 0) ||
           cannot_remove(path, error);
}

bool capture_remove(const char *path, struct error *error)
{
    enum capture_form form = capture_form_of(path);
    if (form == CAPTURE_NONE)
        return error_set(error, "%s is not a heaplock capture, so it was left alone", path);
    if (form == CAPTURE_PACKED)
        return unlink(path) == 0 || cannot_remove(path, error);
    if (capture_is_running(path))
        return error_set(error,
                         "%s is still being recorded, as far as can be told from here: stop its "
                         "processes first, or if they are gone, remove it with rm -r",
                         path);

    entry_names entries = {0};
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    bool removed = folder >= 0 && list_entries(folder, &entries)
                       ? remove_entries(folder, &entries, path, error)
                       : cannot_remove(path, error);
    free_entries(&entries);
    close_if_open(folder);
    return removed;
}
