/* Locks so often that most holds go untimed. For each site, prints the time that it spent between
 * its lock and unlock calls, and the time with those calls. Last, prints the same for the one wait,
 * which site_awaited causes. */
#include "../answers/team.h"

enum { HOLDS = 200000, SHORT_NS = 300, SLEEPS = 8 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static long inner_ns, outer_ns, least_wait_ns, most_wait_ns;

static void spin_for(long ns)
{
    for (long end_ns = now_ns(CLOCK_MONOTONIC) + ns; now_ns(CLOCK_MONOTONIC) < end_ns;)
        continue;
}

#define HOLDING_SITE(name, work)                                                                   \
    SITE void name(void)                                                                           \
    {                                                                                              \
        inner_ns = outer_ns = 0;                                                                   \
        for (long i = 1; i <= HOLDS; i++) {                                                        \
            long before_ns = now_ns(CLOCK_MONOTONIC);                                              \
            pthread_mutex_lock(&mutex);                                                            \
            long start_ns = now_ns(CLOCK_MONOTONIC);                                               \
            work;                                                                                  \
            inner_ns += now_ns(CLOCK_MONOTONIC) - start_ns;                                        \
            pthread_mutex_unlock(&mutex);                                                          \
            outer_ns += now_ns(CLOCK_MONOTONIC) - before_ns;                                       \
        }                                                                                          \
        printf("%ld %ld\n", inner_ns, outer_ns);                                                   \
    }

static void hold_up_waiter(void)
{
    pthread_barrier_wait(&barrier);
    await_mutex_waiter(&mutex);
    least_wait_ns = timed_sleep_ns(20000);
}

HOLDING_SITE(site_steady, spin_for(SHORT_NS))
HOLDING_SITE(site_mixed, spin_for(random() % 20 ? SHORT_NS : 10L * SHORT_NS))
HOLDING_SITE(site_periodic, spin_for(i % 64 ? SHORT_NS : 20L * SHORT_NS))
HOLDING_SITE(site_slowing, spin_for(i < HOLDS / 2 ? SHORT_NS : 4L * SHORT_NS))
HOLDING_SITE(site_sleeping, i % (HOLDS / SLEEPS) ? 0 : usleep(10000))
HOLDING_SITE(site_awaited, i < HOLDS ? (void)0 : hold_up_waiter())

SITE void *site_waiter(void *unused)
{
    pthread_barrier_wait(&barrier);
    long start_ns = now_ns(CLOCK_MONOTONIC);
    pthread_mutex_lock(&mutex);
    most_wait_ns = now_ns(CLOCK_MONOTONIC) - start_ns;
    pthread_mutex_unlock(&mutex);
    return unused;
}

int main(void)
{
    pthread_t waiter;
    pthread_barrier_init(&barrier, NULL, 2);
    CHECK(pthread_create(&waiter, NULL, site_waiter, NULL) == 0);
    site_steady();
    site_mixed();
    site_periodic();
    site_slowing();
    site_sleeping();
    site_awaited();
    join_thread(waiter);
    printf("%ld %ld\n", least_wait_ns, most_wait_ns);
    return 0;
}
