#include "run/attach/image_files.h"

#include "base/clock.h"
#include "base/file_io.h"
#include "trace/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

enum { SPARE_BYTES = 128 << 20 }; /* sparse */

static bool grow(int file, uint64_t used_bytes, uint64_t *given_bytes)
{
    uint64_t bytes = file_size(file);
    if (used_bytes > bytes || bytes - used_bytes > SPARE_BYTES / 2)
        return true;
    if (ftruncate(file, (off_t)(bytes + SPARE_BYTES)) != 0)
        return false;
    __atomic_store_n(given_bytes, bytes + SPARE_BYTES, __ATOMIC_RELEASE);
    return true;
}

bool image_files_grow(const struct image_files *files)
{
    struct hl_live_header header = {0};
    read_at(files->live, &header, sizeof header, 0);
    return grow(files->live, header.areas_end, &files->control->page->given_live_bytes) &&
           grow(files->trace, header.trace_end, &files->control->page->given_trace_bytes);
}

bool image_files_create(struct image_files *files, const struct control *control, uint32_t pid,
                        struct error *error)
{
    const int flags = O_RDWR | O_CREAT | O_EXCL;
    control->page->given_live_bytes = 1; /* see folder_is_running */
    *files = (struct image_files){
        control, pid, folder_open_image(control->folder_fd, pid, 0, HL_LIVE_SUFFIX, flags),
        folder_open_image(control->folder_fd, pid, 0, HL_TRACE_SUFFIX, flags)};
    return (files->live >= 0 && files->trace >= 0 && flock(files->live, LOCK_SH) == 0 &&
            image_files_grow(files)) ||
           error_set(error, "cannot make files in %s: %s; give -o another place", control->folder,
                     strerror(errno));
}

void image_files_close(struct image_files *files)
{
    close_if_open(files->live);
    close_if_open(files->trace);
}

void image_files_remove(const struct image_files *files)
{
    unlinkat(files->control->folder_fd, image_file_name(files->pid, 0, HL_LIVE_SUFFIX).text, 0);
    unlinkat(files->control->folder_fd, image_file_name(files->pid, 0, HL_TRACE_SUFFIX).text, 0);
}

int image_files_open(const struct image_files *files, enum hl_given_file which)
{
    int folder = files->control->folder_fd;
    return which == HL_GIVEN_CONTROL
               ? folder_open_file(folder, HL_CONTROL_FILE, O_RDWR)
               : folder_open_image(folder, files->pid, 0,
                                   which == HL_GIVEN_LIVE ? HL_LIVE_SUFFIX : HL_TRACE_SUFFIX,
                                   O_RDWR);
}

#define WRITE_FIELD(files, header, field)                                                          \
    write_at((files)->live, &(header).field, sizeof(header).field,                                 \
             offsetof(struct hl_live_header, field))

void image_files_note_detach(const struct image_files *files, uint64_t cpu_ns)
{
    struct hl_live_header header;
    if (!read_at(files->live, &header, sizeof header, 0) || header.summary.ending == HL_ENDING_EXIT)
        return;
    header.summary = (struct hl_summary){
        .ending = HL_ENDING_DETACH, .end_ns = clock_monotonic_ns(), .end_cpu_ns = cpu_ns};
    WRITE_FIELD(files, header, summary.end_ns);
    WRITE_FIELD(files, header, summary.end_cpu_ns);
    WRITE_FIELD(files, header, summary.ending);
}

void image_files_note_process_end(const struct image_files *files, uint64_t end_ns)
{
    struct hl_live_header header = {0};
    /* Our exit handler came late, so it ran before the program's own. */
    if (read_at(files->live, &header, sizeof header, 0) &&
        header.summary.ending == HL_ENDING_EXIT) {
        header.summary.end_ns = end_ns;
        WRITE_FIELD(files, header, summary.end_ns);
    }
    header.presence.is_attached = false;
    WRITE_FIELD(files, header, presence.is_attached);
}
