/* Debug files from the servers in DEBUGINFOD_URLS. This is the analyzer's only use of the network.
 */
#ifndef SYMBOLS_DEBUGINFOD_H
#define SYMBOLS_DEBUGINFOD_H

#include "base/error.h"
#include "symbols/elf_file.h"

struct debuginfod;

/* `progress` is given the fraction of each download, and 1 at its end. Null on failure. */
struct debuginfod *debuginfod_connect(void (*progress)(double fraction), struct error *error);
void debuginfod_disconnect(struct debuginfod *servers);

/* Returns 0 with the file open, or an errno value: ENOENT if no server has it. */
int debuginfod_fetch(struct debuginfod *servers, struct text build_id, struct elf_file *file);

#endif
