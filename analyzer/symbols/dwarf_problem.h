/* Why debug information that is there gives less than it should. */
#ifndef SYMBOLS_DWARF_PROBLEM_H
#define SYMBOLS_DWARF_PROBLEM_H

#include "symbols/dwarf_index.h"

/* Null, or the cause and the cure, as an allocated phrase that follows the binary's path. `index`
 * is what dwarf_index_open gave for the file. */
char *dwarf_problem(Elf *elf, const struct dwarf_index *index, const char *binary_path);

#endif
