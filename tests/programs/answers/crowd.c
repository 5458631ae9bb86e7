/* crowd THREADS: each wakes ten times, and site_work allocates once under one of 64 mutexes.
 * Prints the ns that all of them spent in lock calls. */
#include "team.h"

static pthread_barrier_t start;
static pthread_mutex_t mutexes[64];
static _Atomic long locking_ns;

SITE void site_work(pthread_mutex_t *mutex)
{
    long before_ns = now_ns(CLOCK_MONOTONIC);
    pthread_mutex_lock(mutex);
    locking_ns += now_ns(CLOCK_MONOTONIC) - before_ns;
    CHURN(1, 100);
    pthread_mutex_unlock(mutex);
}

static void *live(void *index)
{
    pthread_barrier_wait(&start);
    REPEAT (10) {
        site_work(&mutexes[(long)index % 64]);
        usleep(100000);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    long threads = strtol(argv[argc - 1], NULL, 10);
    pthread_barrier_init(&start, NULL, threads);
    run_team(threads, live);
    printf("%ld\n", locking_ns);
    return 0;
}
