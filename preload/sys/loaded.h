/* The modules that the loader has loaded. Nothing here takes the loader's locks, which the program
 * may hold while it waits for the calling thread. */
#ifndef SYS_LOADED_H
#define SYS_LOADED_H

#include "sys/base.h"

#include <link.h>

struct loaded_module {
    struct link_map *link_map;
    uintptr_t start, end;
    const void *frame_index; /* its .eh_frame_hdr, or null */
};

struct program_headers {
    const Elf64_Phdr *headers;
    size_t count;
};

/* Whether the recorder was loaded by `heaplock attach`, and so stands in front of nothing. Set by
 * its constructor. */
extern INTERNAL bool loaded_late;

/* Before anything else here. `find_object` is glibc's _dl_find_object, or null before 2.35. */
void loaded_init(void *find_object);

/* False for an address outside every module. */
bool loaded_find(const void *address, struct loaded_module *found);
/* Null for such an address. */
struct link_map *module_containing(const void *address);
struct link_map *module_of_preload(void);
struct link_map *module_of_program(void);
/* None if its headers are not mapped. */
struct program_headers module_program_headers(const struct link_map *link_map, uintptr_t start);

/* Before the loader frees a block, which may be a link map that another thread is reading. */
void loaded_await_readers(void);

#endif
