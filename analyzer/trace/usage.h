/* A capture's footprint on disk. */
#ifndef TRACE_USAGE_H
#define TRACE_USAGE_H

#include <stdint.h>

struct capture_usage {
    uint64_t bytes;          /* leaving out the sparse reserve of traces being written */
    int64_t written_unix_ns; /* the last change to anything but its notes */
};

/* Takes either form. Zeros if it cannot be read. */
struct capture_usage capture_usage(const char *path);

#endif
