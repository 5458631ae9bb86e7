/* On Arm, an unwind table says where a function signs its return address. Before 1.7, libunwind
 * gives up at that instruction. Every return address is stripped here anyway, so it is hidden. */
#ifndef UNWIND_SIGNING_H
#define UNWIND_SIGNING_H

#include <stdint.h>

/* The word at `address`, with each such instruction of this frame description turned into a nop. */
uint64_t signing_hide(const uint8_t *description, const uint64_t *address);

#endif
