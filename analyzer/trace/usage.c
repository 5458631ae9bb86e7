#include "trace/usage.h"

#include "base/clock.h"
#include "trace/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

static void add_file(struct capture_usage *usage, int folder, const char *name)
{
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
        return;
    int64_t allocated_bytes = status.st_blocks * 512;
    usage->bytes += (uint64_t)(status.st_size < allocated_bytes ? status.st_size : allocated_bytes);
    int64_t written_ns = 0;
    if (__builtin_mul_overflow(status.st_mtim.tv_sec, SECOND_NS, &written_ns) ||
        __builtin_add_overflow(written_ns, status.st_mtim.tv_nsec, &written_ns))
        written_ns = INT64_MAX;
    if (written_ns > usage->written_unix_ns)
        usage->written_unix_ns = written_ns;
}

struct capture_usage capture_usage(const char *path)
{
    struct capture_usage usage = {0};
    DIR *entries = opendir(path);
    if (!entries) {
        add_file(&usage, AT_FDCWD, path);
        return usage;
    }
    for (struct dirent *entry = readdir(entries); entry; entry = readdir(entries))
        if (strcmp(entry->d_name, CAPTURE_NOTES_FILE) != 0)
            add_file(&usage, dirfd(entries), entry->d_name);
    closedir(entries);
    return usage;
}
