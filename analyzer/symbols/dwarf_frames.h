/* Function names, files and lines from DWARF. Strings come from the pool. */
#ifndef SYMBOLS_DWARF_FRAMES_H
#define SYMBOLS_DWARF_FRAMES_H

#include "symbols/dwarf_index.h"
#include "symbols/string_pool.h"
#include "symbols/symbols.h"

typedef VEC(struct source_frame) source_frames;

/* Appends the frames at an address, outermost first, if any unit covers it. The outermost is given
 * `outer_function`, or if that is null its name in the DWARF, which may be null too. */
void dwarf_frames_at(struct dwarf_index *index, struct string_pool *pool, uint64_t address,
                     const char *outer_function, source_frames *frames);
/* Visits every function that has code, or is inlined somewhere. False if the visitor stopped. */
bool dwarf_each_function(struct dwarf_index *index, struct string_pool *pool, name_visitor *visit,
                         void *context);
/* The same for every file that a unit with code was compiled from. */
bool dwarf_each_file(struct dwarf_index *index, struct string_pool *pool, name_visitor *visit,
                     void *context);

#endif
