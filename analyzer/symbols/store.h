/* Stores symbols with a capture, so that it reads the same without the binaries. */
#ifndef SYMBOLS_STORE_H
#define SYMBOLS_STORE_H

#include "trace/capture.h"

#include <stdio.h>

/* Resolves every frame and global lock of a capture folder and writes its symbols file, whole or
 * not at all. What an earlier one held is kept. */
bool symbols_store(const char *capture_path, struct error *error);

/* Writes a capture of either form as one file, with the symbols that it holds or that this machine
 * can supply. The caller checks `out` for write errors. */
bool capture_pack(struct capture *capture, FILE *out, struct error *error);

#endif
