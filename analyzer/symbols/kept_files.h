/* The files that `record` has got hold of while its processes ran, so that it can read their names
 * at the end, though by then they are deleted, replaced, or in a mount namespace that is gone. */
#ifndef SYMBOLS_KEPT_FILES_H
#define SYMBOLS_KEPT_FILES_H

#include "trace/record.h"

enum kept_kind { KEPT_BINARY, KEPT_DEBUG_FILE, KEPT_KINDS };

struct kept_files *kept_files_create(const char *capture_path);
/* Takes null. */
void kept_files_free(struct kept_files *kept);

/* For a module of the process with this folder in /proc. A perf map grows, so give that again.
 * Several threads may add at once. */
void kept_files_add(struct kept_files *kept, const char *process_folder,
                    const struct module_record *module);
/* A path that opens the file while it is kept. Allocated, or null. */
char *kept_files_path(const struct kept_files *kept, const struct module_record *module,
                      enum kept_kind kind);

#endif
