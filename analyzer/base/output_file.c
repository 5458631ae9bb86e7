#include "base/output_file.h"

#include "base/file_io.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail(struct output_file *file, struct error *error)
{
    if (errno == EEXIST)
        error_set(error, "%s exists: use --force to replace it", file->path);
    else
        error_set(error, "cannot write %s: %s", file->path, strerror(errno));
    output_discard(file);
    return false;
}

/* Beside the final file, so that a rename can publish it. */
static int create_temporary(struct output_file *file)
{
    unsigned long long unique = (unsigned long long)getpid();
    (void)!getrandom(&unique, sizeof unique, GRND_NONBLOCK);
    const char *slash = strrchr(file->path, '/');
    int folder_length = slash ? (int)(slash + 1 - file->path) : 0;
    char *path =
        xasprintf("%.*s" OUTPUT_TEMPORARY_PREFIX "%llx", folder_length, file->path, unique);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                          file->flags & OUTPUT_PRIVATE ? 0600 : 0666);
    if (descriptor < 0)
        free(path);
    else
        file->temporary_path = path;
    return descriptor;
}

static int open_destination(struct output_file *file)
{
    if (strcmp(file->path, "-") == 0 || strcmp(file->path, "/dev/stdout") == 0)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    struct stat status;
    if (lstat(file->path, &status) != 0)
        return errno == ENOENT && *file->path ? create_temporary(file) : -1;
    if (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode))
        return open(file->path, O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
    bool replaceable = S_ISREG(status.st_mode) || S_ISLNK(status.st_mode);
    if (replaceable && file->flags & OUTPUT_REPLACE)
        return create_temporary(file);
    errno = replaceable ? EEXIST : S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    return -1;
}

bool output_open(struct output_file *file, const char *path, unsigned flags, struct error *error)
{
    *file = (struct output_file){.path = xstrdup(path), .flags = flags};
    /* A file-size limit must be an error that we clean up after, not a sudden end. */
    signal(SIGXFSZ, SIG_IGN);
    int descriptor = open_destination(file);
    file->stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (file->stream)
        return true;
    close_if_open(descriptor);
    return fail(file, error);
}

static bool publish(const struct output_file *file)
{
    if (file->flags & OUTPUT_REPLACE)
        return rename(file->temporary_path, file->path) == 0;
    if (renameat2(AT_FDCWD, file->temporary_path, AT_FDCWD, file->path, RENAME_NOREPLACE) == 0)
        return true;
    /* NFS has no exclusive rename. */
    return errno == EINVAL && link(file->temporary_path, file->path) == 0;
}

bool output_commit(struct output_file *file, struct error *error)
{
    bool written = !ferror(file->stream);
    written &= fclose(file->stream) == 0;
    file->stream = NULL;
    if (!written || (file->temporary_path && !publish(file)))
        return fail(file, error);
    output_discard(file);
    return true;
}

void output_discard(struct output_file *file)
{
    if (file->stream)
        fclose(file->stream);
    if (file->temporary_path)
        unlink(file->temporary_path);
    free(file->temporary_path);
    free(file->path);
    *file = (struct output_file){0};
}
