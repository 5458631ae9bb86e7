/* Two SCHED_FIFO threads on one CPU each allocate from 2,000 new places. The higher keeps waking,
 * and so preempts the lower wherever that is. Prints "done". */
#include "../hazards/common.h"
#include <sched.h>

#define TEN(code) code code code code code code code code code code
#define THOUSANDS(code) TEN(TEN(TEN(code code)))

// NOLINTBEGIN(readability-function-size)
SITE void *site_high(void *unused)
{
    CHECK(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){2}) == 0);
    THOUSANDS(usleep(30); free(keep(malloc(8)));)
    return unused;
}

SITE void site_low(void)
{
    THOUSANDS(free(keep(malloc(8)));)
}
// NOLINTEND(readability-function-size)

int main(void)
{
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    CHECK(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) == 0);
    pthread_t high = start_thread(site_high, NULL);
    usleep(1000);
    site_low();
    join_thread(high);
    puts("done");
    return 0;
}
