/* The loaded modules that stacks and locks refer to. Functions need the recorder lock. */
#ifndef UNWIND_MODULES_H
#define UNWIND_MODULES_H

#include "sys/base.h"

#include <link.h>

struct module {
    uint32_t id; /* the same again if a binary is reloaded */
    uintptr_t bias, start, end;
};

/* Defines the module on first sight. Null if recording has stopped. */
const struct module *module_define(const struct link_map *link_map);
/* Null unless `block` is the link map of a defined module. Needs no lock. */
const struct module *module_find(const void *block);
void module_forget(const struct link_map *link_map);

/* Absolute where that can be known. Valid until the next call here. */
const char *module_path(const struct link_map *link_map);

#endif
