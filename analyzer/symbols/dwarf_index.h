/* Sorted indexes over a module's DWARF, built a unit at a time as addresses need them. libdw's own
 * dwarf_getscopes rescans the unit on each call, and finds nothing under -flto. */
#ifndef SYMBOLS_DWARF_INDEX_H
#define SYMBOLS_DWARF_INDEX_H

#include "symbols/range_index.h"

#include <elfutils/libdw.h>

/* A function, an inlined call, a namespace or a class. */
struct scope {
    Dwarf_Die die;
    int tag;
    uint32_t parent;  /* 1 + the place of the scope around it, or 0 */
    const char *name; /* for dwarf_frames.c, which works it out once */
};

struct dwarf_unit {
    Dwarf_Die root;           /* has the line table */
    VEC(struct scope) scopes; /* in file order */
    range_index code;         /* values are places in `scopes` */
};

/* Null if libdw cannot read the file's DWARF. */
struct dwarf_index *dwarf_index_open(Elf *elf);
void dwarf_index_close(struct dwarf_index *index);
Dwarf *dwarf_index_handle(const struct dwarf_index *index);

/* The unit with code at an address, or null. */
struct dwarf_unit *dwarf_unit_at(struct dwarf_index *index, uint64_t address);
/* The unit that holds an entry, which may be in a supplementary file. */
struct dwarf_unit *dwarf_unit_of(struct dwarf_index *index, Dwarf_Die *die);
/* Gives each unit with code for numbers from 0 up, and then null. */
struct dwarf_unit *dwarf_unit_numbered(struct dwarf_index *index, size_t number);

/* These return null if there is none. */
struct scope *scope_at(const struct dwarf_unit *unit, uint64_t address); /* the innermost */
struct scope *scope_of(const struct dwarf_unit *unit, const Dwarf_Die *die);
struct scope *scope_parent(const struct dwarf_unit *unit, const struct scope *scope);

#endif
