#include "run/control.h"

#include "base/clock.h"
#include "trace/describe.h"
#include "trace/events.h"
#include "trace/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool map_page(struct control *control, struct error *error)
{
    struct stat status;
    control->fd = folder_open_file(control->folder_fd, HL_CONTROL_FILE, O_RDWR);
    if (control->fd < 0 && errno == EACCES)
        return error_set(error, "no permission to control it; run as the user who recorded it");
    if (control->fd < 0 && errno != ENOENT)
        return error_set(error, "cannot open its control file: %s", strerror(errno));
    if (control->fd < 0 || fstat(control->fd, &status) != 0 || status.st_size < HL_CONTROL_BYTES)
        return error_set(error, "not a capture; name the folder that `heaplock record` writes");

    void *page = mmap(NULL, HL_CONTROL_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, control->fd, 0);
    if (page == MAP_FAILED && errno == ENODEV)
        return error_set(error, "its file system cannot map files for writing");
    if (page == MAP_FAILED)
        return error_set(error, "cannot map its control file: %s", strerror(errno));
    control->page = page;
    if (memcmp(control->page->magic, HL_CONTROL_MAGIC, sizeof control->page->magic) != 0)
        return error_set(error, "not a capture; name the folder that `heaplock record` writes");
    if (control->page->version > HL_FORMAT_VERSION)
        return error_set(error, "it has the newer format %u; upgrade heaplock",
                         control->page->version);
    return true;
}

bool control_open(struct control *control, const char *folder, struct error *error)
{
    *control = (struct control){.fd = -1};
    control->folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (control->folder_fd < 0 && errno == ENOTDIR)
        return error_set(error, "%s: a file has no running processes; name a capture's folder",
                         folder);
    if (control->folder_fd < 0)
        return error_set(error, "%s: %s; name a capture's folder", folder, strerror(errno));
    control->folder = xstrdup(folder);
    if (map_page(control, error))
        return true;
    control_close(control);
    return error_wrap(error, "%s", folder);
}

void control_close(struct control *control)
{
    if (control->page)
        munmap(control->page, HL_CONTROL_BYTES);
    if (control->fd >= 0)
        close(control->fd);
    close(control->folder_fd);
    free(control->folder);
    *control = (struct control){.fd = -1, .folder_fd = -1};
}

bool control_is_watched(const struct control *control)
{
    return control->page->watched && control->page->ticker.__data.__lock & FUTEX_TID_MASK;
}

bool control_append_events(const struct control *control, const struct record *records,
                           size_t count, struct error *error)
{
    struct events_file *events = events_open(control->folder, error);
    if (!events)
        return false;
    bool appended = events_append(events, records, count, error);
    events_close(events);
    return appended;
}

static void write_mark(struct hl_control *page, const char *name, uint64_t now_ns)
{
    /* Already odd if an earlier writer was killed halfway. */
    uint32_t writing = page->marks | 1;
    __atomic_store_n(&page->marks, writing, __ATOMIC_SEQ_CST);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    memset(page->phase, 0, sizeof page->phase);
    memcpy(page->phase, name, strlen(name));
    page->marked_ns = now_ns;
    __atomic_store_n(&page->marks, writing + 1, __ATOMIC_SEQ_CST);
}

static void write_command(struct hl_control *page, enum hl_command command, const char *name,
                          uint64_t now_ns)
{
    if (command == HL_COMMAND_START || command == HL_COMMAND_STOP) {
        page->switched_ns = now_ns;
        page->recording = command == HL_COMMAND_START;
        __atomic_add_fetch(&page->switches, 1, __ATOMIC_SEQ_CST);
    } else if (command == HL_COMMAND_MARK) {
        write_mark(page, name, now_ns);
    } else if (command == HL_COMMAND_TRIM) {
        __atomic_add_fetch(&page->trims, 1, __ATOMIC_SEQ_CST);
    }
}

bool control_give(struct control *control, enum hl_command command, const char *name,
                  struct error *error)
{
    name = name ? name : "";
    if (command == HL_COMMAND_MARK && !*name)
        return error_set(error, "a mark needs a name for the phase that it starts");
    if (strlen(name) >= HL_PHASE_BYTES)
        return error_set(error, "the name is too long; use at most %d bytes", HL_PHASE_BYTES - 1);
    /* Not the control file: on NFS, the processes' shared locks would keep us out for ever. */
    struct events_file *events = events_open(control->folder, error);
    if (!events)
        return false;
    events_lock(events);

    uint64_t now_ns = clock_monotonic_ns();
    struct record record = {.tag = HL_RECORD_COMMAND,
                            .command = {now_ns, command, {name, strlen(name)}}};
    bool logged = events_append(events, &record, 1, error);
    if (logged) {
        write_command(control->page, command, name, now_ns);
        control->given_generation =
            __atomic_add_fetch(&control->page->generation, 1, __ATOMIC_SEQ_CST);
    }
    events_close(events);
    return logged;
}

bool control_parse_command(const char *word, enum hl_command *command)
{
    for (*command = HL_COMMAND_START; *command <= HL_COMMAND_TRIM; ++*command)
        if (strcmp(word, command_name(*command)) == 0)
            return true;
    return false;
}
