/* Gets unwind rules from libunwind. */
#ifndef UNWIND_LEARN_H
#define UNWIND_LEARN_H

#include "unwind/rule.h"

/* Call once, while the process has one thread. */
void learn_init(void);
/* The rule at `address`, with frame 0. `index` is its module's .eh_frame_hdr, or null.
 * Needs a side stack. */
uint64_t learn_rule(uintptr_t address, const void *index);
/* Only for an address whose rule is not RULE_NO_TABLE. */
uintptr_t learn_function_start(uintptr_t address, const void *index);
/* Of the byte before a return address, where no unwind table would say so. */
bool learn_is_signal_return(uintptr_t address);

#endif
