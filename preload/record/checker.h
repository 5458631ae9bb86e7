/* Starts `heaplock` to search this process for lost blocks, where no `record` is there to do so. */
#ifndef RECORD_CHECKER_H
#define RECORD_CHECKER_H

#include <stdbool.h>

/* Its pid, or a negative number. It lives as long as the calling thread, so the program gets no
 * SIGCHLD. Needs a side stack. */
long checker_start(void);
bool checker_is_running(long pid);

#endif
