#include "trace/capture.h"

#include "base/file_io.h"
#include "heaplock/format/control.h"
#include "trace/folder.h"
#include "trace/live_tail.h"
#include "trace/pack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

enum { MAX_LOSSES = 20 };

void capture_add_loss(struct capture *capture, const char *format, ...)
{
    char text[512] = "more files are damaged than are listed here";
    if (capture->losses.count < MAX_LOSSES) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(text, sizeof text, format, arguments);
        va_end(arguments);
    }
    vec_each (loss, &capture->losses)
        if (strcmp(*loss, text) == 0)
            return;
    vec_push(&capture->losses, xstrdup(text));
}

const char *failure_text(uint64_t failure)
{
    static const char *const texts[] = {
        [HL_FAILURE_DISK] = "the disk was full",
        [HL_FAILURE_FILE_LIMIT] = "the file size limit (ulimit -f) was reached",
        [HL_FAILURE_MEMORY] =
            "the recorder could not map memory (see ulimit -v, or under mlockall -l)",
        [HL_FAILURE_MAX_SIZE] = "the capture reached --max-size",
        [HL_FAILURE_CREATE] = "files could not be created in the capture's folder",
        [HL_FAILURE_ID_LIMIT] = "there were too many distinct stacks",
        [HL_FAILURE_SANITIZER] = "its sanitizer would have reported the recorder",
        [HL_FAILURE_KERNEL] = "this kernel has neither MADV_WIPEONFORK nor MADV_DONTFORK",
        [HL_FAILURE_MAPPING] = "its file system cannot map files for writing",
    };
    return failure < COUNT_OF(texts) && texts[failure] ? texts[failure] : "the recorder failed";
}

/* Leaves *page zeroed if there is no sound one. */
static bool read_control(struct capture *capture, struct hl_control *page, struct error *error)
{
    int control = folder_open_file(capture->descriptor, HL_CONTROL_FILE, O_RDONLY);
    if (control < 0 && errno == EACCES)
        return error_set(error, "%s; a capture is private to the user who recorded it",
                         strerror(errno));
    if (read_at(control, page, sizeof *page, 0) &&
        memcmp(page->magic, HL_CONTROL_MAGIC, sizeof page->magic) == 0)
        capture->running = folder_is_running(capture->descriptor);
    else
        *page = (struct hl_control){0};
    close_if_open(control);

    capture->origin_ns = page->origin_ns;
    capture->ticked_ns = page->ticked_ns;
    capture->runs = page->runs;
    capture->serials = page->images;
    capture->lost_images = page->lost_images;
    capture->failure = page->failure;
    capture->failure_errno = page->failure_errno;
    return format_check_version(page->version, error);
}

static void account_for_serials(struct capture *capture)
{
    if (capture->lost_images)
        capture_add_loss(capture, "%u %s not be recorded: %s", capture->lost_images,
                         capture->lost_images == 1 ? "process could" : "processes could",
                         failure_text(capture->failure));
    uint64_t found = capture->lost_images;
    vec_each (image, &capture->images)
        found += image->serial < capture->serials &&
                 (image == capture->images.items || image[-1].serial != image->serial);
    /* While recording goes on, a serial may be out whose files are about to appear. */
    if (found < capture->serials && !capture->running)
        capture_add_loss(capture, "the traces of %u of its %u processes are missing",
                         capture->serials - (uint32_t)found, capture->serials);
}

static bool open_folder(struct capture *capture, struct error *error)
{
    struct hl_control page = {0};
    image_names names = {0};
    folder_hold_off_folds(capture->descriptor);
    if (!read_control(capture, &page, error))
        return false;
    if (!folder_list_images(capture->descriptor, &names))
        return error_set(error, "%s", strerror(errno));
    vec_each (name, &names)
        vec_push(&capture->images,
                 (struct capture_image){.serial = name->serial, .pid = name->pid});
    vec_free(&names);

    if (page.magic[0])
        account_for_serials(capture);
    else if (capture->images.count)
        capture_add_loss(capture, "its control file is missing or damaged, so whole processes may "
                                  "be missing unnoticed");
    else
        return error_set(error, "not a heaplock capture; make one with `heaplock record`");
    return true;
}

static bool open_either_form(struct capture *capture, struct error *error)
{
    struct stat status;
    capture->descriptor = open(capture->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (capture->descriptor < 0 || fstat(capture->descriptor, &status) != 0)
        return error_set(error, "%s", strerror(errno));
    if (S_ISDIR(status.st_mode))
        return open_folder(capture, error);
    if (!S_ISREG(status.st_mode))
        return error_set(error, "a capture must be a folder or a regular file");
    capture->packed = true;
    return pack_read_index(capture, error);
}

struct capture *capture_open(const char *path, struct error *error)
{
    struct capture *capture = xcalloc(1, sizeof *capture);
    capture->path = xstrdup(path);
    capture->buffers = chunk_buffers_create();
    if (open_either_form(capture, error))
        return capture;
    error_wrap(error, "%s", path);
    capture_close(capture);
    return NULL;
}

text_list capture_process_folders(const struct capture *capture)
{
    text_list folders = {0};
    vec_each (image, &capture->images) {
        struct hl_live_header header;
        if (capture->packed || !capture->running ||
            image_state_of(capture->descriptor, image->pid, image->serial, &header) != IMAGE_ALIVE)
            continue;
        struct process_id id = live_header_process(&header, image->pid);
        struct process_place place = {0};
        if (live_header_is_local(&header) && proc_find(&id, &place) == PROCESS_FOUND &&
            proc_living_folder(&place))
            vec_push(&folders, xstrdup(place.folder));
    }
    return folders;
}

void capture_close(struct capture *capture)
{
    if (!capture)
        return;
    vec_each (image, &capture->images)
        live_tail_free(image->source.tail);
    vec_free(&capture->images);
    vec_each (loss, &capture->losses)
        free(*loss);
    vec_free(&capture->losses);
    chunk_buffers_free(capture->buffers);
    close_if_open(capture->descriptor);
    free(capture->path);
    free(capture);
}
