/* slow_holder keeps ledger_lock for 1..20 ms while victim waits; bystander takes it 1000 times
 * with nobody waiting. The program bounds each wait: it is no shorter than the time for which
 * slow_holder saw victim wait, and no longer than victim's call. It prints the sum and the p95 of
 * the lower bounds, and then of the upper ones.
 * Right profile: victim's wait_ns and wait_p95_ns are within those, slow_holder caused all of that
 * wait, bystander none, and p95 over all 1080 acquisitions is 0. */
#include "team.h"
#include <semaphore.h>

enum { ROUNDS = 40 };
static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t held, finished;
static long least_ns[ROUNDS], most_ns[ROUNDS];

SITE void bystander(void)
{
    LOCK_UNLOCK(1000, &ledger_lock);
}

SITE void *slow_holder(void *arg)
{
    for (int i = 0; i < ROUNDS; i++) {
        pthread_mutex_lock(&ledger_lock);
        sem_post(&held);
        await_mutex_waiter(&ledger_lock);
        least_ns[i] = timed_sleep_ns(1000 * (1 + i % 20));
        pthread_mutex_unlock(&ledger_lock);
        sem_wait(&finished);
    }
    return arg;
}

SITE void victim(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        sem_wait(&held);
        long start = now_ns(CLOCK_MONOTONIC);
        pthread_mutex_lock(&ledger_lock);
        most_ns[i] = now_ns(CLOCK_MONOTONIC) - start;
        pthread_mutex_unlock(&ledger_lock);
        sem_post(&finished);
    }
}

static int ascending(const void *a, const void *b)
{
    long x = *(const long *)a, y = *(const long *)b;
    return (x > y) - (x < y);
}

static void print_sum_and_p95(long *waits_ns)
{
    long sum = 0;
    for (int i = 0; i < ROUNDS; i++)
        sum += waits_ns[i];
    qsort(waits_ns, ROUNDS, sizeof *waits_ns, ascending);
    printf("%ld %ld\n", sum, waits_ns[ROUNDS * 95 / 100 - 1]);
}

int main(void)
{
    sem_init(&held, 0, 0);
    sem_init(&finished, 0, 0);
    bystander();
    pthread_t holder = start_thread(slow_holder, NULL);
    victim();
    join_thread(holder);
    print_sum_and_p95(least_ns);
    print_sum_and_p95(most_ns);
    return 0;
}
