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
/* The definition that the recorder's own stands in for, or null. With a version, it is for a caller
 * that asks for that one, which an unversioned definition satisfies. */
void *lookup_hidden(const char *name, const char *version);
/* The version of an entry in the module's dynamic symbol table, or null. */
const char *lookup_version_of(const struct link_map *module, uint32_t index);
/* Whether glibc was loaded before the recorder. */
bool lookup_libc_is_first(void);
/* glibc's own definition, past whatever stands in for it. */
void *lookup_in_libc(const char *name);

/* The number of entries in the module's dynamic symbol table. */
uint32_t dynamic_symbol_count(const struct link_map *module);

/* The value of a tag in the dynamic section, or 0; and the table that such a value points at. */
uintptr_t dynamic_value(const struct link_map *module, Elf64_Sxword tag);
void *dynamic_table(const struct link_map *module, Elf64_Sxword tag);

#endif
