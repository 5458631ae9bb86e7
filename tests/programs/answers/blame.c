/* slow_holder keeps ledger_lock for 1..20 ms while victim waits; bystander takes it 1000 times
 * with nobody waiting. The program times victim's waits itself and prints their sum and p95.
 * Right profile: victim's wait_ns and wait_p95_ns match those figures, slow_holder caused all
 * of that wait, bystander none, and p95 over all 1080 acquisitions is 0. */
#include "../hazards/common.h"
#include <semaphore.h>

enum { ROUNDS = 40 };
static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t held, finished;
static long waits_ns[ROUNDS];

static long now_ns(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000L + t.tv_nsec;
}

SITE void bystander(void)
{
    LOCK_UNLOCK(1000, &ledger_lock);
}

SITE void *slow_holder(void *arg)
{
    for (int i = 0; i < ROUNDS; i++) {
        pthread_mutex_lock(&ledger_lock);
        sem_post(&held);
        usleep(1000 * (unsigned)(1 + i % 20));
        pthread_mutex_unlock(&ledger_lock);
        sem_wait(&finished);
    }
    return arg;
}

SITE void victim(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        sem_wait(&held);
        long start = now_ns();
        pthread_mutex_lock(&ledger_lock);
        waits_ns[i] = now_ns() - start;
        pthread_mutex_unlock(&ledger_lock);
        sem_post(&finished);
    }
}

static int ascending(const void *a, const void *b)
{
    long x = *(const long *)a, y = *(const long *)b;
    return (x > y) - (x < y);
}

int main(void)
{
    sem_init(&held, 0, 0);
    sem_init(&finished, 0, 0);
    bystander();
    pthread_t holder = start_thread(slow_holder, NULL);
    victim();
    join_thread(holder);

    long sum = 0;
    for (int i = 0; i < ROUNDS; i++)
        sum += waits_ns[i];
    qsort(waits_ns, ROUNDS, sizeof *waits_ns, ascending);
    printf("{\"wait_ns\": %ld, \"wait_p95_ns\": %ld}\n", sum, waits_ns[ROUNDS * 95 / 100 - 1]);
    return 0;
}
