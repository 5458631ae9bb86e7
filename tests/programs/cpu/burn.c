/* burn [MS]: two threads each split 1,500 ms of CPU 3:1 between `hot` and `cold`. A third sleeps
 * one second in `nap`, and prints how long that took. */
#include "spin.h"

static long cpu_ms = 1500;

OWN_FRAME void hot(void)
{
    SPIN(300000);
}

OWN_FRAME void cold(void)
{
    SPIN(100000);
}

OWN_FRAME void nap(void)
{
    printf("%ld\n", timed_sleep_ns(cpu_ms * 1000 * 2 / 3));
    KEEP_FRAME();
}

OWN_FRAME void *live(void *index)
{
    if (!index)
        nap();
    FOR_CPU_MS(index ? cpu_ms : 0)
    {
        hot();
        cold();
    }
    return NULL;
}

int main(int argc, char **argv)
{
    cpu_ms = argc > 1 ? strtol(argv[1], NULL, 10) : cpu_ms;
    run_team(3, live);
}
