/* A stack as text, for the rare message that cannot wait for the analyzer. */
#ifndef UNWIND_BACKTRACE_H
#define UNWIND_BACKTRACE_H

#include "sys/text.h"
#include "unwind/walk.h"

/* One line for each frame of the last walk, named from ELF symbols. Needs the recorder lock. */
void backtrace_describe(struct text *text, const struct last_walk *last_walk);

#endif
