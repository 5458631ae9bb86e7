/* Stores symbols with a capture, so that it reads the same without the binaries. */
#ifndef SYMBOLS_STORE_H
#define SYMBOLS_STORE_H

#include "heaplock/format/symbols.h"
#include "symbols/debuginfod.h"
#include "symbols/kept_files.h"
#include "trace/capture.h"

#include <stdio.h>

/* Resolves every frame and global lock of a capture folder and writes its symbols file, whole or
 * not at all. What an earlier one held stays. */
bool symbols_store(const char *capture_path, const struct kept_files *kept, struct error *error);

/* A module that is on some stack, or has a lock. */
struct module_summary {
    char *path, *build_id; /* the second is hexadecimal, and may be empty */
    char *problem;         /* null, or a phrase that follows the path */
    enum hl_symbol_detail detail;
    bool is_perf_map;
    size_t addresses, unnamed; /* of code */
    int fetch_errno;           /* as debuginfod_fetch gave it */
};
typedef VEC(struct module_summary) module_summaries;

/* As symbols_store, but a packed capture stays as it is. `servers` may be null. If only the storing
 * fails, there are summaries all the same. */
bool symbols_refresh(struct capture *capture, struct debuginfod *servers,
                     module_summaries *summaries, struct error *error);
void module_summaries_free(module_summaries *summaries);

/* Writes a capture of either form as one file, with the symbols that it holds or that this machine
 * can supply. The caller checks `out` for write errors. */
bool capture_pack(struct capture *capture, FILE *out, struct error *error);

#endif
