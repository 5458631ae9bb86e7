/* The allocator underneath: where it is, and what it can be asked beyond malloc and free. */
#ifndef RECORD_ALLOCATOR_H
#define RECORD_ALLOCATOR_H

#include "sys/base.h"

#include <link.h>

enum { ALLOCATOR_MAX_LAYERS = 8 };

extern INTERNAL struct allocator {
    const struct link_map *module; /* the one with malloc */
    bool is_glibc;
    bool packs_blocks; /* some may start less than 32 bytes apart */
    const struct link_map *layers[ALLOCATOR_MAX_LAYERS]; /* all with an allocation function */
} allocator;

void allocator_identify(const void *real_malloc);
void allocator_add_layer(const void *real_function);
bool allocator_has_layer(const struct link_map *module);
/* Whether a module is an allocator and no more, so that whatever it maps is the heap's. */
bool allocator_is_all_of(const struct link_map *module);

/* Calls into the allocator, so the thread must not be inside it. False if it cannot do that. */
bool allocator_trim(void);

#endif
