/* Time. The clocks come straight from the vDSO, past any library that fakes them. */
#ifndef SYS_CLOCK_H
#define SYS_CLOCK_H

#include "sys/base.h"

#include <time.h>

/* Nanoseconds per cycle, times 2^32. While it is 0, a "cycle" is a nanosecond of clock_now_ns. */
extern INTERNAL uint64_t clock_cycles_ratio;

/* What this process's time namespace adds to CLOCK_MONOTONIC. */
extern INTERNAL uint64_t clock_offset_ns;

void clock_init(void);
/* Whenever the process may have entered another time namespace. */
void clock_read_offsets(void);
uint64_t clock_since_boot_ns(void);
uint64_t clock_read_ns(clockid_t clock);
/* The step of the coarse clocks, or 0 if learning it would take a system call. */
uint32_t clock_kernel_tick_ns(void);
/* Compares the CPU's cycle counter with the system clock. 0 if the counter is unfit. */
uint64_t clock_measure_ratio(void);

static inline uint64_t clock_now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC) - clock_offset_ns;
}

/* glibc refuses other clocks even if the lock is free, which a try would not. */
static inline bool clock_is_supported(clockid_t clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC;
}

/* Cheaper, and a few milliseconds behind. */
static inline uint64_t clock_coarse_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC_COARSE) - clock_offset_ns;
}

/* For timing holds and waits, at less than half the cost of the system clock. */
HOT_INLINE uint64_t clock_cycles(void)
{
    return LIKELY(clock_cycles_ratio) ? arch_cycles() : clock_now_ns();
}

HOT_INLINE uint64_t clock_cycles_between(uint64_t start, uint64_t end)
{
    return end > start ? end - start : 0;
}

HOT_INLINE uint64_t clock_cycles_to_ns(uint64_t cycles)
{
    return LIKELY(clock_cycles_ratio)
               ? (uint64_t)((unsigned __int128)cycles * clock_cycles_ratio >> 32)
               : cycles;
}

#endif
