/* Work that takes a known amount of CPU time. */
#ifndef CPU_SPIN_H
#define CPU_SPIN_H

#include "../answers/team.h"

#define OWN_FRAME __attribute__((noinline))
#define KEEP_FRAME() __asm__ volatile("") /* after a call, so that it is no tail call */

/* A chain of multiplications, so that each turn costs the same wherever the code lies. */
#define SPIN(turns)                                                                                \
    for (unsigned long turn = 0, x = 1; turn < (turns); turn++, x *= x)                            \
    __asm__ volatile("" : "+r"(x))

#define FOR_CPU_MS(ms)                                                                             \
    for (long end_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) + (ms)*1000000L;                            \
         now_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)

#endif
