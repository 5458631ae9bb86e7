/* Finds symbols in loaded modules. Unlike dlsym it takes no lock, and neither allocates nor
 * disturbs dlerror when a symbol is absent. */
#ifndef SYS_LOOKUP_H
#define SYS_LOOKUP_H

#include "sys/base.h"

#include <link.h>

/* The module's own definition, or null. */
Elf64_Sym *lookup_entry(const struct link_map *module, const char *name);
/* The first definition in `first` or a module loaded after it, or null. */
void *lookup_from(const struct link_map *first, const char *name);

/* Null for an address outside every module. */
struct link_map *module_containing(const void *address);
struct link_map *module_of_preload(void);
struct link_map *module_of_program(void);

#endif
