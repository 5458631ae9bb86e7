/* --libc-locks. glibc takes its own locks inline, and calls out only when one is contended. Those
 * calls pass no linker, so the two functions that they reach are overwritten with jumps to ours. */
#ifndef RECORD_LIBC_LOCKS_H
#define RECORD_LIBC_LOCKS_H

#include "sys/base.h"

/* Once, before the program has threads. False, with glibc as it was, if that is not allowed. */
bool libc_locks_divert(void);

#endif
