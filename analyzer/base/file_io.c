#include "base/file_io.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

bool read_at(int descriptor, void *bytes, size_t count, uint64_t offset)
{
    for (size_t done = 0; done < count;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(descriptor, (char *)bytes + done, count - done, (off_t)(offset + done)));
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

bool write_at(int descriptor, const void *bytes, size_t count, uint64_t offset)
{
    for (size_t done = 0; done < count;) {
        ssize_t put = TEMP_FAILURE_RETRY(
            pwrite(descriptor, (const char *)bytes + done, count - done, (off_t)(offset + done)));
        if (put <= 0)
            return false;
        done += (size_t)put;
    }
    return true;
}

bool read_in_order(int descriptor, void *bytes, size_t count, uint64_t offset)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return read_at(descriptor, bytes, count, offset);
}

bool write_in_order(int descriptor, const void *bytes, size_t count, uint64_t offset)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return write_at(descriptor, bytes, count, offset);
}

uint64_t file_size(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 ? (uint64_t)status.st_size : 0;
}

void close_if_open(int descriptor)
{
    int saved_errno = errno;
    if (descriptor >= 0)
        close(descriptor);
    errno = saved_errno;
}

uint64_t file_modified_ns(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * SECOND_NS + (uint64_t)status->st_mtim.tv_nsec;
}

int open_regular_file(const char *path, struct stat *status)
{
    errno = 0;
    if (stat(path, status) != 0 || !S_ISREG(status->st_mode))
        return -1;
    return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}
