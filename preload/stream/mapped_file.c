#include "stream/mapped_file.h"

#include "sys/kernel.h"
#include "sys/memory.h"
#include "sys/own_mappings.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Sparse, so it costs nothing until used. It lets a process go on that can no longer reach the
 * file by its path. */
enum { RESERVE_BYTES = 16 * MIB };

/* Passing the limit would raise SIGXFSZ. */
static uint64_t allowed_size(uint64_t wanted_bytes)
{
    return min_u64(wanted_bytes, page_start(resource_limit(RLIMIT_FSIZE)));
}

static long map_descriptor(long descriptor, uint64_t start, size_t bytes)
{
    long window = SYSCALL(mmap, 0, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, start);
    if (window >= 0) {
        SYSCALL(madvise, window, bytes, MADV_DONTFORK);
        SYSCALL(madvise, window, bytes, MADV_RANDOM); /* no read-ahead of zeros */
    }
    return window;
}

static long map_first_window(struct mapped_file *file, long descriptor, size_t window_bytes)
{
    long window = map_descriptor(descriptor, 0, window_bytes);
    if (window < 0)
        return window;
    own_mappings_add((uintptr_t)window, window_bytes);
    file->window = (uint8_t *)window;
    file->window_end = window_bytes;
    return 0;
}

static long map_new_file(struct mapped_file *file, long descriptor, size_t window_bytes)
{
    struct stat status = {0};
    SYSCALL(fstat, descriptor, &status);
    file->inode = status.st_ino;
    file->size_bytes = allowed_size(RESERVE_BYTES);
    long result = SYSCALL(ftruncate, descriptor, file->size_bytes);
    return result < 0 ? result : map_first_window(file, descriptor, window_bytes);
}

int mapped_file_adopt(struct mapped_file *file, long descriptor, size_t window_bytes,
                      const uint64_t *given_bytes)
{
    file->given_bytes = given_bytes;
    return (int)-map_first_window(file, descriptor, window_bytes);
}

int mapped_file_create(struct mapped_file *file, const char *path, size_t window_bytes, bool locked)
{
    if (!allowed_size(PAGE_BYTES))
        return EFBIG;
    file->path = memory_keep(strlen(path) + 1);
    if (!file->path)
        return ENOMEM;
    memcpy(file->path, path, strlen(path) + 1);
    long descriptor = SYSCALL(openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return (int)-descriptor;
    if (locked)
        SYSCALL(flock, descriptor, LOCK_SH);
    long result = map_new_file(file, descriptor, window_bytes);
    SYSCALL(close, descriptor);
    return (int)-result;
}

int mapped_file_resize(struct mapped_file *file, uint64_t size_bytes)
{
    if (file->given_bytes) {
        file->size_bytes = LOAD(*file->given_bytes);
        return 0;
    }
    if (size_bytes > file->size_bytes)
        size_bytes = max_u64(allowed_size(size_bytes), file->size_bytes);
    /* Opening it could take a descriptor number from under another thread. */
    struct stat status = {0};
    long result = SYSCALL(newfstatat, AT_FDCWD, file->path, &status, AT_SYMLINK_NOFOLLOW);
    if (result == 0 && (status.st_ino != file->inode || !S_ISREG(status.st_mode)))
        result = -ESTALE;
    if (result == 0 && size_bytes != file->size_bytes)
        result = SYSCALL(truncate, file->path, size_bytes);
    if (result == 0)
        file->size_bytes = size_bytes;
    return (int)-result;
}

/* For emulators, such as Valgrind, whose mremap cannot do it. */
static long map_by_path(const struct mapped_file *file, uint64_t start, size_t bytes)
{
    long descriptor = SYSCALL(openat, AT_FDCWD, file->path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0)
        return descriptor;
    long window = map_descriptor(descriptor, start, bytes);
    SYSCALL(close, descriptor);
    return window;
}

int mapped_file_move_window(struct mapped_file *file, uint64_t start, uint64_t end, bool keep)
{
    if (end > file->size_bytes) {
        int error = mapped_file_resize(file, round_up(end, PAGE_BYTES) + RESERVE_BYTES);
        if (error || end > file->size_bytes)
            return error ? error : EFBIG;
    }
    if (end <= file->window_end)
        return 0;
    /* With an old size of 0, mremap maps the same file again from that page on. */
    start = min_u64(page_start(start), file->window_end - PAGE_BYTES);
    end = round_up(max_u64(end, start + 256 * KIB), PAGE_BYTES);
    long window = SYSCALL(mremap, mapped_file_at(file, start), 0, end - start, MREMAP_MAYMOVE);
    if (window < 0 && window != -ENOMEM && file->path)
        window = map_by_path(file, start, end - start);
    if (window < 0)
        return (int)-window;
    if (!keep)
        memory_unmap(file->window, file->window_end - file->window_start);
    own_mappings_add((uintptr_t)window, end - start);
    file->window = (uint8_t *)window;
    file->window_start = start;
    file->window_end = end;
    return 0;
}

/* Before Linux 5.14. Has the kernel add 0 to a word of each page, which fails if a write would. */
static long touch_pages(uintptr_t first, uintptr_t end)
{
    uint32_t nobody_waits = 0;
    for (uintptr_t page = first; page < end; page += PAGE_BYTES)
        if (SYSCALL(futex, &nobody_waits, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
                    FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) == -EFAULT)
            return -EFAULT;
    return 0;
}

int mapping_reserve(void *start, size_t bytes)
{
    uintptr_t first = page_start((uintptr_t)start);
    long result = 0;
    do
        result = SYSCALL(madvise, first, (uintptr_t)start + bytes - first, MADV_POPULATE_WRITE);
    while (result == -EINTR);
    if (result < 0 && result != -EFAULT && result != -ENOMEM)
        result = touch_pages(first, (uintptr_t)start + bytes);
    return result == -EFAULT ? ENOSPC : (int)-result;
}
