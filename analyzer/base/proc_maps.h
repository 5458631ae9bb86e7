/* A process's mappings, as /proc lists them. */
#ifndef BASE_PROC_MAPS_H
#define BASE_PROC_MAPS_H

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

struct proc_mapping {
    uint64_t start, end, offset;
    uint64_t device, inode; /* both 0 without a file */
    bool is_readable, is_writable, is_executable, is_shared;
    char *name; /* a path, a word in brackets, or empty */
};

typedef VEC(struct proc_mapping) proc_mappings;

/* For a folder of /proc. By rising address, and empty if the process is gone or out of reach. */
proc_mappings proc_maps_read(const char *folder);
void proc_maps_free(proc_mappings *mappings);

#endif
