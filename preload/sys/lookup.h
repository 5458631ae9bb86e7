/* Finds symbols in loaded modules. Unlike dlsym it takes no lock, neither allocates nor disturbs
 * dlerror when a symbol is absent, and picks the same version under every glibc. */
#ifndef SYS_LOOKUP_H
#define SYS_LOOKUP_H

#include "sys/loaded.h"

/* The module's own definition, in its default version; or null. */
Elf64_Sym *lookup_entry(const struct link_map *module, const char *name);
/* The same as an address. */
void *lookup_in(const struct link_map *module, const char *name);
/* The first definition in `first` or a module loaded after it, or null. */
void *lookup_from(const struct link_map *first, const char *name);
/* The same for a caller that asks for this version, which an unversioned definition satisfies. */
void *lookup_version_from(const struct link_map *first, const char *name, const char *version);
/* glibc's own definition, past whatever stands in for it. */
void *lookup_in_libc(const char *name);

/* The number of entries in the module's dynamic symbol table. */
uint32_t dynamic_symbol_count(const struct link_map *module);

/* The value of a tag in the dynamic section, or 0; and the table that such a value points at. */
uintptr_t dynamic_value(const struct link_map *module, Elf64_Sxword tag);
void *dynamic_table(const struct link_map *module, Elf64_Sxword tag);

#endif
