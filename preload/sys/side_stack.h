/* Runs work that needs more stack than a minimum-size thread or a signal stack can spare. */
#ifndef SYS_SIDE_STACK_H
#define SYS_SIDE_STACK_H

#include "sys/base.h"

/* Signals wait meanwhile, and errno is kept. False, with nothing run, if out of memory. */
bool side_stack_run(void (*work)(void *), void *argument);

#endif
