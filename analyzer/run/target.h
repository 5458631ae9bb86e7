/* The program that `record` is asked to run, and the library that it runs it with. */
#ifndef RUN_TARGET_H
#define RUN_TARGET_H

#include "base/error.h"

#include <stdint.h>

#define PRELOAD_NAME "libheaplock.so"

/* The file that execvp would run, or null. Allocated. */
char *target_find(const char *name);
/* What would keep the recorder from seeing it, as hl_process_note bits. Follows #! lines. */
uint32_t target_notes(const char *path);
/* libheaplock.so, beside this executable or where it was installed. Allocated; null on failure. */
char *preload_find(struct error *error);

#endif
