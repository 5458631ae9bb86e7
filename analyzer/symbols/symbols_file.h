/* The symbol tables to bytes and back; see heaplock/format/symbols.h. */
#ifndef SYMBOLS_SYMBOLS_FILE_H
#define SYMBOLS_SYMBOLS_FILE_H

#include "symbols/module.h"

/* Keeps what precedes any damage, which goes to capture.losses. A missing file is no damage. */
bool symbols_file_read(struct symbols *symbols, struct capture *capture, struct error *error);
/* A whole file with every known entry, none of which may be settled. Free it with vec_free. */
byte_buffer symbols_file_encode(struct symbols *symbols);

#endif
