/* Linker names to the names that users write. */
#ifndef SYMBOLS_DEMANGLE_H
#define SYMBOLS_DEMANGLE_H

/* Allocated. Demangles C++ and Rust, and drops parameters, ABI tags, hashes, symbol versions and
 * the suffixes of compiler-made copies, so that every copy of a function has one name. */
char *demangle(const char *symbol);
/* `__mesh_MOD_refine` is `mesh::refine`. Allocated; null unless it is such a name. It is apart from
 * the rest because the linker's names for these are what captures store. */
char *demangle_fortran(const char *symbol);

#endif
