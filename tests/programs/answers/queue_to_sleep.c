/* 200 threads queue for a mutex that site_long holds, and each then goes into a condition wait that
 * never ends, so no unlock follows. A second later the process is killed.
 * Right profile: all of their wait is charged, and a second of each to site_long. */
#include "../hazards/common.h"
#include <signal.h>

enum { THREADS = 200 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static _Atomic int came, passed;

static void *sleep_for_good(void *unused)
{
    came++;
    pthread_mutex_lock(&mutex);
    for (passed++; came;)
        pthread_cond_wait(&never, &mutex);
    return unused;
}

SITE void site_long(void)
{
    pthread_mutex_lock(&mutex);
    REPEAT (THREADS)
        start_thread(sleep_for_good, NULL);
    while (came < THREADS)
        usleep(1000);
    sleep(1);
    pthread_mutex_unlock(&mutex);
    BARRIER();
}

int main(void)
{
    site_long();
    for (int later = 0; later < 100; later += passed == THREADS) {
        usleep(10000);
        CHURN(1, 8);
    }
    return raise(SIGKILL);
}
