#include "run/fold/swap.h"

#include "base/file_io.h"
#include "base/output_file.h"
#include "heaplock/format/digest.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#define LOCK_FILE OUTPUT_TEMPORARY_PREFIX "fold-lock"
#define NEW_DIGEST_FILE OUTPUT_TEMPORARY_PREFIX "fold-digest"

enum {
    HOLE_STEP_BYTES = 1 << 20, /* the recorder's faults on the file wait while a hole is made */
    READER_PATIENCE_MS = 60000,
};

static bool punch_hole(int file, uint64_t offset, uint64_t bytes)
{
    return TEMP_FAILURE_RETRY(fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                        (off_t)offset, (off_t)bytes)) == 0;
}

int swap_lock_folder(int folder, struct error *error)
{
    int lock = folder_open_file(folder, LOCK_FILE, O_RDWR | O_CREAT);
    if (lock < 0)
        error_set(error, "cannot write there: %s; fold it as the user who recorded it",
                  strerror(errno));
    else if (TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) != 0 ||
             !punch_hole(lock, 0, HL_FOLD_BLOCK_BYTES))
        error_set(error,
                  "its file system cannot lock files and free parts of them (%s), so it keeps all "
                  "its detail and goes on growing; record on ext4, XFS, Btrfs or tmpfs",
                  strerror(errno));
    else
        return lock;
    close_if_open(lock);
    return -1;
}

/* It must be on the disk before what it stands for is freed. */
static bool write_new_digest(int folder, const byte_buffer *digest, const struct stat *trace)
{
    int file = folder_open_file(folder, NEW_DIGEST_FILE, O_WRONLY | O_CREAT | O_TRUNC);
    /* Whoever could read the trace must be able to read this, also if root folds it. */
    if (file >= 0 && fchmod(file, trace->st_mode & ACCESSPERMS) == 0)
        (void)!fchown(file, trace->st_uid, trace->st_gid);
    bool written = file >= 0 && write_at(file, digest->items, digest->count, 0) && fsync(file) == 0;
    close_if_open(file);
    return written;
}

/* Where folders have no locks, readers notice the change themselves. */
static void wait_for_readers(const struct capture *capture, void (*warn)(const char *format, ...))
{
    for (int waited_ms = 0; waited_ms < READER_PATIENCE_MS; waited_ms++) {
        if (flock(capture->descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return;
        usleep(1000);
    }
    warn("%s grows until a command that is reading it ends; resume or end any that is stopped",
         capture->path);
    TEMP_FAILURE_RETRY(flock(capture->descriptor, LOCK_EX));
}

/* HEAPLOCK_FORCE may have put another run's trace in its place. */
static bool is_still_there(const struct source_file *file, const struct stat *trace)
{
    struct stat named;
    if (fstatat(file->capture->descriptor, file->name.text, &named, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    errno = ESTALE;
    return named.st_ino == trace->st_ino;
}

bool swap_digest(const struct source_file *file, const byte_buffer *digest,
                 void (*warn)(const char *format, ...), struct error *error)
{
    int folder = file->capture->descriptor;
    struct stat trace;
    bool swapped = fstat(file->descriptor, &trace) == 0 && write_new_digest(folder, digest, &trace);
    if (swapped) {
        wait_for_readers(file->capture, warn);
        swapped = is_still_there(file, &trace) &&
                  renameat(folder, NEW_DIGEST_FILE, folder, file->digest_name.text) == 0;
    }
    int cause = errno;
    flock(folder, LOCK_UN);
    if (swapped)
        return true;
    unlinkat(folder, NEW_DIGEST_FILE, 0);
    return error_set(error, "cannot write %s: %s; nothing is lost, but folding needs room for it",
                     file->digest_name.text, strerror(cause));
}

bool swap_free_space(const struct source_file *file, uint64_t folded_end, struct error *error)
{
    int folder = file->capture->descriptor;
    off_t end = (off_t)(folded_end / HL_FOLD_BLOCK_BYTES * HL_FOLD_BLOCK_BYTES);
    off_t start =
        end > HL_FOLD_BLOCK_BYTES ? lseek(file->descriptor, HL_FOLD_BLOCK_BYTES, SEEK_DATA) : -1;
    if (start < 0 || start >= end)
        return true;
    struct stat status;
    int trace = folder_open_file(folder, file->name.text, O_WRONLY);
    bool freed = trace >= 0 && fstat(file->descriptor, &status) == 0 &&
                 is_still_there(file, &status) && (fsync(folder) == 0 || errno == EINVAL);
    for (; freed && start < end; start += HOLE_STEP_BYTES)
        freed = punch_hole(trace, (uint64_t)start, (uint64_t)MIN(end - start, HOLE_STEP_BYTES));
    close_if_open(trace);
    return freed || error_set(error, "cannot free its folded part: %s", strerror(errno));
}

void swap_clean_up(int folder)
{
    int lock = folder_open_file(folder, LOCK_FILE, O_RDWR);
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0)
        unlinkat(folder, NEW_DIGEST_FILE, 0);
    close_if_open(lock);
}
