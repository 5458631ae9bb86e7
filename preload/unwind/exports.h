/* From a function's address to the name that its module exports it by. Needs the recorder lock. */
#ifndef UNWIND_EXPORTS_H
#define UNWIND_EXPORTS_H

#include "sys/base.h"

#include <link.h>

/* A hash table of places in the dynamic symbol table. A zeroed one is made when first needed,
 * and lasts as long as the image. */
struct exports {
    uint32_t *slots;
    unsigned bits;
};

/* `address` is an ELF virtual address. Null if no exported function starts there. */
const char *exports_name(struct exports *exports, const struct link_map *module, uint64_t address);

#endif
