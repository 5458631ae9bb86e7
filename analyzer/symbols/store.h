/* Stores symbols with a capture, so that it reads the same without the binaries. */
#ifndef SYMBOLS_STORE_H
#define SYMBOLS_STORE_H

#include "trace/capture.h"

/* Resolves every frame and global lock of a capture folder and writes its symbols file, whole or
 * not at all. What an earlier one held is kept. */
bool symbols_store(const char *capture_path, struct error *error);

#endif
