/* The time of the kernel's last tick, read where the kernel keeps it. That takes two loads, where a
 * call to the vDSO takes half as long as a lock and unlock. */
#ifndef SYS_COARSE_CLOCK_H
#define SYS_COARSE_CLOCK_H

#include "sys/base.h"

#include <time.h>

/* Never null. It stands still unless coarse_clock_find has found the kernel's. */
extern INTERNAL const volatile struct timespec *coarse_clock;

bool coarse_clock_find(void);
/* The kernel rearranges its pages for a process that enters a time namespace. */
void coarse_clock_forget(void);

/* Nanoseconds, wrapped. A torn reading only differs from the ones around it. */
HOT_INLINE uint32_t coarse_clock_stamp(void)
{
    return (uint32_t)coarse_clock->tv_sec * (uint32_t)SECOND_NS + (uint32_t)coarse_clock->tv_nsec;
}

#endif
