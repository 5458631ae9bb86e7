/* Puts the hooks in front of the real functions of a process that is already running, as the loader
 * would have done for a preloaded library. Both functions need the loader's lock. */
#ifndef RECORD_REDIRECT_H
#define RECORD_REDIRECT_H

#include "sys/base.h"

/* False if some page could not be written to; undo it then. */
bool redirect_calls(void);
/* Does nothing unless calls are redirected. Pointers that the program has copied meanwhile go on
 * leading to the hooks. */
void redirect_undo(void);

#endif
