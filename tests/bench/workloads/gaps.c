/* Reads the clock for three seconds, under 64 KiB of stack. Prints the seconds that it lost in gaps
 * of 1 µs to 1 ms, its CPU time and its wall time. Longer gaps are other programs' doing. */
#include <stdio.h>
#include <time.h>

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static __attribute__((noinline)) void watch(int depth)
{
    volatile char room[2048] = {0};
    if (depth) {
        watch(depth - 1);
        room[1] = room[0];
        return;
    }
    double start = seconds(CLOCK_MONOTONIC), last = start, lost = 0;
    while (last < start + 3) {
        double now = seconds(CLOCK_MONOTONIC);
        lost += now - last > 1e-6 && now - last < 1e-3 ? now - last : 0;
        last = now;
    }
    printf("%f %f %f\n", lost, seconds(CLOCK_PROCESS_CPUTIME_ID), last - start);
}

int main(void)
{
    watch(32);
}
