/* A writer waits for 31 readers. 30 leave after 20 ms, and site_long 200 ms after the last of
 * those. It prints the share of the wait, in percent, during which site_long alone held the lock.
 */
#include "team.h"

enum { SHORT_READERS = 30 };

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t all_in, short_ones_out;
static long alone_ns;

SITE void site_long(void)
{
    pthread_rwlock_rdlock(&lock);
    pthread_barrier_wait(&all_in);
    pthread_barrier_wait(&short_ones_out);
    long start_ns = now_ns(CLOCK_MONOTONIC);
    usleep(200000);
    alone_ns = now_ns(CLOCK_MONOTONIC) - start_ns;
    pthread_rwlock_unlock(&lock);
    BARRIER();
}

SITE void site_short(void)
{
    pthread_rwlock_rdlock(&lock);
    pthread_barrier_wait(&all_in);
    usleep(20000);
    pthread_rwlock_unlock(&lock);
    pthread_barrier_wait(&short_ones_out);
}

SITE void site_writer(void)
{
    pthread_barrier_wait(&all_in);
    long start_ns = now_ns(CLOCK_MONOTONIC);
    pthread_rwlock_wrlock(&lock);
    printf("%ld\n", 100 * alone_ns / (now_ns(CLOCK_MONOTONIC) - start_ns));
    pthread_rwlock_unlock(&lock);
}

static void *live(void *index)
{
    (!index ? site_writer : (long)index == 1 ? site_long : site_short)();
    return NULL;
}

int main(void)
{
    pthread_barrier_init(&all_in, NULL, SHORT_READERS + 2);
    pthread_barrier_init(&short_ones_out, NULL, SHORT_READERS + 1);
    run_team(SHORT_READERS + 2, live);
    return 0;
}
