/* A thread of `record` that compresses its processes' full stages, so that their own calls do not.
 * See heaplock/format/handover.h. */
#ifndef RUN_COMPRESSOR_H
#define RUN_COMPRESSOR_H

#include "run/control.h"

/* Null if there can be no thread; the processes then compress for themselves. The caller must have
 * blocked its signals. */
struct compressor *compressor_start(const struct control *control);
/* Takes null. */
void compressor_stop(struct compressor *compressor);

#endif
