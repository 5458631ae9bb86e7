/* 64 threads take one mutex briefly, through 8 stacks each, while site_slow holds it 30 times for
 * 20 ms. Every hold and wait is timed, and it prints the share of all wait, in percent, during
 * which site_slow held the mutex. */
#include "team.h"

enum { THREADS = 64, STACKS = 8 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int done;
static _Atomic long waiters, all_wait_ns;
static long slow_wait_ns;

/* Inlined functions are sites too, so this one has a name that marks it as a wrapper. */
static void timed_mutex_lock(void)
{
    long start_ns = now_ns(CLOCK_MONOTONIC);
    waiters++;
    pthread_mutex_lock(&mutex);
    waiters--;
    all_wait_ns += now_ns(CLOCK_MONOTONIC) - start_ns;
}

SITE void site_quick(int depth)
{
    if (depth) {
        site_quick(depth - 1);
    } else {
        timed_mutex_lock();
        pthread_mutex_unlock(&mutex);
    }
    BARRIER();
}

SITE void site_slow(void)
{
    timed_mutex_lock();
    REPEAT (20) {
        long start_ns = now_ns(CLOCK_MONOTONIC), waiting = waiters;
        usleep(1000);
        slow_wait_ns += waiting * (now_ns(CLOCK_MONOTONIC) - start_ns);
    }
    pthread_mutex_unlock(&mutex);
    BARRIER(); /* no tail call: under sampling, the releasing stack is blamed */
}

static void *live(void *index)
{
    for (int i = 0; index && !done; i++) {
        site_quick(i % STACKS);
        usleep(100);
    }
    if (!index) {
        usleep(200000);
        REPEAT (30) {
            site_slow();
            usleep(2000);
        }
        done = 1;
    }
    return NULL;
}

int main(void)
{
    run_team(THREADS + 1, live);
    printf("%ld\n", 100 * slow_wait_ns / all_wait_ns);
    return 0;
}
