/* The CPU time that the process's control groups allow it. */
#ifndef SYS_CPU_QUOTA_H
#define SYS_CPU_QUOTA_H

#include "sys/base.h"

/* The least quota of its group and those around it, in thousandths of a CPU; 0 if there is none.
 * It opens files and has static buffers, so call it before there are threads. */
uint32_t cpu_quota_millicpus(void);

#endif
