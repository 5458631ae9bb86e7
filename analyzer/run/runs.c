#include "run/runs.h"

#include "base/output_file.h"
#include "trace/describe.h"
#include "trace/folder.h"
#include "trace/reader.h"
#include "trace/usage.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <sys/file.h>
#include <unistd.h>

/* Inside a folder, so that they move with it; beside a packed file. */
static char *notes_path(const struct run *run)
{
    return xasprintf("%s%c%s", run->path, run->packed ? '.' : '/', CAPTURE_NOTES_FILE);
}

/* An empty object if there are none, and null if they cannot be read. */
static json_t *load_notes(const struct run *run)
{
    char *path = notes_path(run);
    int fd = folder_open_file(AT_FDCWD, path, O_RDONLY);
    bool absent = fd < 0 && errno == ENOENT;
    free(path);
    if (fd < 0)
        return absent ? json_object() : NULL;
    json_t *notes = json_loadfd(fd, 0, NULL);
    close(fd);
    if (json_is_object(notes))
        return notes;
    json_decref(notes);
    return NULL;
}

static void read_notes(struct run *run)
{
    json_t *notes = load_notes(run);
    const char *note = json_string_value(json_object_get(notes, "note"));
    free(run->note);
    run->note = note && *note ? xstrdup(note) : NULL;
    /* Notes that cannot be read may hold a pin. */
    run->pinned = !notes || json_is_true(json_object_get(notes, "pinned"));
    json_decref(notes);
}

static bool store_notes(const struct run *run, const json_t *notes, struct error *error)
{
    char *path = notes_path(run);
    struct output_file file;
    bool opened = output_open(&file, path, OUTPUT_REPLACE | OUTPUT_PRIVATE, error);
    free(path);
    if (!opened)
        return false;
    json_dumpf(notes, file.stream, JSON_INDENT(2));
    fputc('\n', file.stream);
    return output_commit(&file, error);
}

/* Takes `value`. Locks the capture, so that a note and a pin set at once are both kept. */
static bool change_notes(struct run *run, const char *key, json_t *value, struct error *error)
{
    int lock = open(run->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (lock < 0) {
        json_decref(value);
        return error_set(error, "%s: %s", run->path, strerror(errno));
    }
    flock(lock, LOCK_EX);
    json_t *notes = load_notes(run) ?: json_pack("{sb}", "pinned", true);
    json_object_set_new(notes, key, value);
    bool stored = store_notes(run, notes, error);
    json_decref(notes);
    close(lock);
    read_notes(run);
    return stored;
}

bool run_set_note(struct run *run, const char *note, struct error *error)
{
    if (strlen(note) > RUN_MAX_NOTE_BYTES)
        return error_set(error, "the note is too long; use at most %d bytes", RUN_MAX_NOTE_BYTES);
    json_t *text = json_string(note);
    if (!text)
        return error_set(error, "the note is not valid UTF-8");
    return change_notes(run, "note", text, error);
}

bool run_set_pinned(struct run *run, bool pinned, struct error *error)
{
    return change_notes(run, "pinned", json_boolean(pinned), error);
}

static void take_command(void *context, const struct record *record)
{
    struct run *run = context;
    if (!record->lost)
        run->command = command_line(record->process.arguments);
}

/* A capture too damaged to read is still listed, and can still be pruned. */
static void read_command(struct run *run)
{
    struct error ignored;
    struct capture *capture = capture_open(run->path, &ignored);
    if (!capture)
        return;
    if (capture->images.count)
        image_read(capture, capture->images.items, RECORD_BIT(HL_RECORD_PROCESS), take_command, run,
                   &ignored);
    capture_close(capture);
}

static void add_entry(struct runs *runs, const char *folder, const char *name)
{
    bool has_slash = folder[strlen(folder) - 1] == '/';
    char *path = xasprintf("%s%s%s", folder, has_slash ? "" : "/", name);
    enum capture_form form = capture_form_of(path);
    if (form == CAPTURE_NONE) {
        free(path);
        return;
    }
    struct capture_usage usage = capture_usage(path);
    struct run run = {
        .name = xstrdup(name),
        .path = path,
        .written_unix_ns = usage.written_unix_ns,
        .size_bytes = usage.bytes,
        .packed = form == CAPTURE_PACKED,
        .live = form == CAPTURE_FOLDER && capture_is_running(path),
    };
    read_notes(&run);
    read_command(&run);
    vec_push(&runs->list, run);
}

static int newest_first(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    if (a->written_unix_ns != b->written_unix_ns)
        return a->written_unix_ns < b->written_unix_ns ? 1 : -1;
    return strverscmp(b->name, a->name);
}

bool runs_list(struct runs *runs, const char *folder, struct error *error)
{
    *runs = (struct runs){0};
    DIR *entries = opendir(folder);
    if (!entries)
        return error_set(error, "%s: %s; name a folder that holds captures", folder,
                         strerror(errno));
    for (struct dirent *entry = readdir(entries); entry; entry = readdir(entries))
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            add_entry(runs, folder, entry->d_name);
    closedir(entries);
    vec_sort(&runs->list, newest_first);
    return true;
}

void runs_free(struct runs *runs)
{
    vec_each (run, &runs->list) {
        free(run->name);
        free(run->path);
        free(run->command);
        free(run->note);
    }
    vec_free(&runs->list);
}

struct run *runs_find(const struct runs *runs, const char *name)
{
    vec_each (run, &runs->list)
        if (strcmp(run->name, name) == 0)
            return run;
    return NULL;
}

bool runs_is_prunable(const struct runs *runs, const struct run *run, struct prune_policy policy,
                      int64_t now_unix_ns)
{
    if (run->pinned || run->live)
        return false;
    size_t newer = 0;
    for (const struct run *other = runs->list.items; other < run; other++)
        newer += !other->pinned;
    return newer >= policy.keep ||
           (run->written_unix_ns < now_unix_ns &&
            (uint64_t)now_unix_ns - (uint64_t)run->written_unix_ns > policy.max_age_ns);
}

bool run_delete(const struct run *run, struct error *error)
{
    if (!capture_remove(run->path, error))
        return false;
    if (run->packed) {
        char *notes = notes_path(run);
        unlink(notes);
        free(notes);
    }
    return true;
}
