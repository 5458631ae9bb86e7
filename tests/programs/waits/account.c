/* One thread computes, one sleeps, one idles, and one spins for a lock. Prints each one's lifetime
 * and CPU time. */
#include "../answers/team.h"

#include <semaphore.h>

static pthread_spinlock_t spinner;
static sem_t bell;
static int is_held, waiters;
static long lives_ns[4], cpus_ns[4];

static void *live(void *argument)
{
    long index = (long)argument, start_ns = now_ns(CLOCK_MONOTONIC);
    if (index == 0) {
        while (now_ns(CLOCK_THREAD_CPUTIME_ID) < 200000000)
            BARRIER();
    } else if (index == 1) {
        pthread_spin_lock(&spinner);
        __atomic_store_n(&is_held, 1, __ATOMIC_SEQ_CST);
        while (__atomic_load_n(&waiters, __ATOMIC_SEQ_CST) < 2)
            usleep(100);
        usleep(300000);
        pthread_spin_unlock(&spinner);
        sem_post(&bell);
    } else if (index == 2) {
        __atomic_add_fetch(&waiters, 1, __ATOMIC_SEQ_CST);
        sem_wait(&bell);
    } else {
        while (!__atomic_load_n(&is_held, __ATOMIC_SEQ_CST))
            usleep(100);
        __atomic_add_fetch(&waiters, 1, __ATOMIC_SEQ_CST);
        pthread_spin_lock(&spinner);
    }
    lives_ns[index] = now_ns(CLOCK_MONOTONIC) - start_ns;
    cpus_ns[index] = now_ns(CLOCK_THREAD_CPUTIME_ID);
    return NULL;
}

int main(void)
{
    pthread_spin_init(&spinner, 0);
    sem_init(&bell, 0, 0);
    run_team(4, live);
    for (int i = 0; i < 4; i++)
        printf("%ld %ld\n", lives_ns[i], cpus_ns[i]);
    return 0;
}
