/* Frames of code that lies in no module. If a perf map may name it, each address is a frame of its
 * own, up to a limit: a JIT compiler never runs out of new ones. The rest are HL_FRAME_GENERATED.
 */
#ifndef UNWIND_GENERATED_H
#define UNWIND_GENERATED_H

#include "sys/base.h"

/* These two need the recorder lock. */
void generated_start(void);
/* A JVM writes its map as it exits, or when asked. */
void generated_expect_late_map(void);

/* 0 if the event has to be dropped. */
uint32_t generated_frame(uintptr_t address);

#endif
