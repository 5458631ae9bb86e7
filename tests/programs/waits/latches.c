/* Has PostgreSQL's frames around two waits in epoll_wait: 30 ms for a lock, and 50 for a client.
 * Prints how long the first took. */
#include "../answers/team.h"

#include <sys/epoll.h>

SITE void WaitLatch(int ms)
{
    epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, ms);
    BARRIER();
}

SITE void ProcSleep(void)
{
    WaitLatch(30);
    BARRIER();
}

SITE void PostgresMain(void)
{
    long start_ns = now_ns(CLOCK_MONOTONIC);
    ProcSleep();
    printf("%ld\n", now_ns(CLOCK_MONOTONIC) - start_ns);
    WaitLatch(50);
    BARRIER();
}

int main(void)
{
    PostgresMain();
    return 0;
}
