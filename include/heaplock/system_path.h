/* Tells a distribution's files from the user's. Both halves go by it. */
#ifndef HEAPLOCK_SYSTEM_PATH_H
#define HEAPLOCK_SYSTEM_PATH_H

#include <stdbool.h>

static inline bool hl_path_is_under(const char *path, const char *folder)
{
    for (; *folder && *folder == *path; folder++)
        path++;
    return !*folder;
}

static inline bool hl_path_is_system(const char *path)
{
    if (hl_path_is_under(path, "/usr/"))
        return !hl_path_is_under(path, "/usr/local/") && !hl_path_is_under(path, "/usr/src/");
    return hl_path_is_under(path, "/lib/") || hl_path_is_under(path, "/lib64/") ||
           hl_path_is_under(path, "/bin/") || hl_path_is_under(path, "/sbin/");
}

#endif
