/* A timer handler takes a mutex nobody else uses, 200 times, while the main loop allocates,
 * so a lock hook is entered in the middle of an allocation hook on the same thread.
 * The program must survive; an exact profile also has all 200 acquisitions. */
#include "common.h"
#include <signal.h>
#include <sys/time.h>

enum { TICKS = 200 };
static pthread_mutex_t handler_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile sig_atomic_t ticks;

SITE void site_interrupted(void)
{
    CHURN(20000, 64);
}
SITE void site_handler_lock(void)
{
    LOCK_UNLOCK(1, &handler_lock);
}

static void on_tick(int number)
{
    (void)number;
    if (ticks < TICKS) {
        site_handler_lock();
        ticks++;
    }
}

int main(void)
{
    signal(SIGALRM, on_tick);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 250}, {0, 250}}, NULL) == 0);
    site_interrupted();
    while (ticks < TICKS)
        pause();
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    printf("%d ticks\n", (int)ticks);
    return 0;
}
