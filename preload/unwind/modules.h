/* The loaded modules that stacks and locks refer to. Functions need the recorder lock. */
#ifndef UNWIND_MODULES_H
#define UNWIND_MODULES_H

#include "unwind/exports.h"

/* A language's runtime that a module holds, where that matters to a walk. */
enum module_runtime { RUNTIME_NONE, RUNTIME_PYTHON, RUNTIME_JVM, RUNTIME_GO };

struct module {
    uint32_t id; /* the same again if a binary is reloaded */
    uintptr_t bias, start, end;
    enum module_runtime runtime;
    bool may_go_missing; /* see module_list.h */
    struct exports exports;
};

/* Defines the module on first sight. Null if recording has stopped. */
struct module *module_define(const struct link_map *link_map);
/* Null unless `block` is the link map of a defined module. Needs no lock. */
const struct module *module_find(const void *block);
void module_forget(const struct link_map *link_map);

/* These two need no lock. */
bool module_is_go(const struct link_map *link_map);
bool module_has_code_at(const struct link_map *link_map, uintptr_t address);

/* Absolute where that can be known. Valid until the next call here. */
const char *module_path(const struct link_map *link_map);

#endif
