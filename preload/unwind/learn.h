/* Gets unwind rules from libunwind. */
#ifndef UNWIND_LEARN_H
#define UNWIND_LEARN_H

#include "unwind/rule.h"

/* Set while libunwind runs, so that the hooks know its calls from the target's. */
extern INTERNAL THREAD_LOCAL bool unwinder_is_calling;
/* Serves its one allocation, zeroed, which is never freed. */
void *learn_allocate(size_t bytes);

/* Call once, while the process has one thread. */
void learn_init(void);
/* The rule at `address`, with frame 0. `index` is its module's .eh_frame_hdr, or null.
 * Needs the recorder lock and the side stack. */
uint64_t learn_rule(uintptr_t address, const void *index);

#endif
