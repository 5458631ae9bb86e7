/* The modules of a running process, read from its memory: their files may have been replaced. */
#ifndef RUN_ATTACH_MODULES_H
#define RUN_ATTACH_MODULES_H

#include "run/inspect/subject.h"

#include <elf.h>

enum module_role {
    MODULE_OF_PROGRAM,
    MODULE_LIBC,
    MODULE_LOADER,
    MODULE_ALLOCATOR,
    MODULE_RECORDER,
    MODULE_VDSO,
};

struct remote_module {
    enum module_role role;
    bool is_executable;
    uint64_t bias;
    struct extent whole;
    struct extent spare; /* the rest of the last page of its code, which nothing uses */

    /* Private: the addresses of its tables. */
    uint64_t dynamic, symbols, names, gnu_hash, hash;
};

struct remote_modules {
    VEC(struct remote_module) all;
    bool is_changing; /* the loader is at work, so the list may lack some */
    char *capture;    /* the folder whose control page the process has mapped, or null */
};

/* Replaces what was read before. */
void modules_read(struct remote_modules *modules, const struct subject *subject);
void modules_free(struct remote_modules *modules);

/* These two give null if there is none. */
const struct remote_module *modules_find(const struct remote_modules *modules,
                                         enum module_role role);
const struct remote_module *modules_at(const struct remote_modules *modules, uint64_t address);

/* What a module defines under a name, in any version; zeroed if nothing. Takes a null module. */
Elf64_Sym module_symbol(const struct subject *subject, const struct remote_module *module,
                        const char *name);
/* The same as an address, or 0. */
uint64_t module_address(const struct subject *subject, const struct remote_module *module,
                        const char *name);

#endif
