/* A subject's address space, by what each part is for. */
#ifndef RUN_INSPECT_REGIONS_H
#define RUN_INSPECT_REGIONS_H

#include "run/inspect/subject.h"

enum region_use {
    USE_UNKNOWN,
    USE_RECORDER,
    USE_HEAP,
    USE_LARGE_BLOCK, /* glibc's mapping for one block */
    USE_MAPPING,     /* the program's own */
    USE_STACK,
    USE_MODULE, /* any other file, and the zeroed data that follows it */
};

enum region_backing {
    BACKED_BY_NOTHING,
    BACKED_BY_SHARED_MEMORY,
    BACKED_BY_FILE,
    BACKED_BY_HUGE_PAGES, /* which are no part of RSS */
    BACKED_BY_DEVICE,
};

/* Whole pages. */
struct region {
    uint64_t start, end;
    enum region_use use;
    enum region_backing backing;
    bool is_accessible, is_writable, is_shared, is_of_libc;
    bool is_padded;       /* a large block that is aligned, so its size is unknown */
    uint64_t file;        /* tells it from other files; 0 for none */
    uint64_t file_origin; /* the address that the file's start would have */
    uint64_t owner;       /* of a mapping, as in struct hl_range */
    uint64_t descriptor;  /* glibc's, at the top of a stack that it made for a thread; else 0 */
};

typedef VEC(struct region) region_list;

/* By rising address. False if the process is gone, or its recorder could not list its own. */
bool regions_read(region_list *regions, const struct subject *subject);
/* Null if the address is in none. */
const struct region *region_at(const region_list *regions, uint64_t address);

#endif
