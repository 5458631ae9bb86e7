/* A sparse file that is written through shared mappings, with no descriptor kept open.
 * Functions that return int give 0 or an errno; EFBIG means RLIMIT_FSIZE. */
#ifndef STREAM_MAPPED_FILE_H
#define STREAM_MAPPED_FILE_H

#include "sys/base.h"

#include <limits.h>

struct mapped_file {
    uint64_t size_bytes, inode;
    uint8_t *window; /* the newest mapping */
    uint64_t window_start, window_end;
    char *path;
    const uint64_t *given_bytes; /* its length, if another process sets that; the path is null */
};

/* Creates a private file, and maps its first bytes. `locked` holds a shared flock on it for as long
 * as that mapping lasts. Needs the recorder lock. */
int mapped_file_create(struct mapped_file *file, const char *path, size_t window_bytes,
                       bool locked);
/* The same for a file that another process has made. */
int mapped_file_adopt(struct mapped_file *file, long descriptor, size_t window_bytes,
                      const uint64_t *given_bytes);
/* Maps at least [start, end), where start is within the window or at its end. Earlier windows stay
 * mapped if `keep` is set. */
int mapped_file_move_window(struct mapped_file *file, uint64_t start, uint64_t end, bool keep);
/* Sets the file's length. This needs its path to be reachable. */
int mapped_file_resize(struct mapped_file *file, uint64_t size_bytes);

static inline void *mapped_file_at(const struct mapped_file *file, uint64_t offset)
{
    return file->window + (offset - file->window_start);
}

/* Claims disk space for mapped bytes, so that a full disk is an error here and no SIGBUS later. */
int mapping_reserve(void *start, size_t bytes);

#endif
