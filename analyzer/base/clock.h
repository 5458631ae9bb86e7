/* The system's clocks, in nanoseconds. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <heaplock/quantity.h>
#include <time.h>

/* 0 if the clock cannot be read, as with the CPU clock of a process that is gone. */
static inline uint64_t clock_read_ns(clockid_t clock)
{
    struct timespec now;
    if (clock_gettime(clock, &now) != 0)
        return 0;
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

/* What our time namespace adds to CLOCK_MONOTONIC or CLOCK_BOOTTIME, in two's complement. */
uint64_t clock_namespace_offset_ns(clockid_t clock);

/* The clock of every time in a capture. */
static inline uint64_t clock_monotonic_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC) - clock_namespace_offset_ns(CLOCK_MONOTONIC);
}

#endif
