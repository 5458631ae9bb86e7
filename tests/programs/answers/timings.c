/* site_holds keeps a mutex for two sleeps, and between them site_idles gives it up in a condition
 * wait. It prints the least and the most that each time can be: from inside it, and from around it.
 */
#include "team.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t woken = PTHREAD_COND_INITIALIZER;
static long least_idle_ns;

SITE void site_holds(void)
{
    CHECK(pthread_mutex_lock(&mutex) == 0);
}

SITE void site_idles(void)
{
    while (!least_idle_ns)
        pthread_cond_wait(&woken, &mutex);
}

static void *wake(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    long slept_ns = timed_sleep_ns(100000);
    pthread_mutex_lock(&mutex);
    least_idle_ns = slept_ns;
    pthread_mutex_unlock(&mutex);
    pthread_cond_signal(&woken);
    return unused;
}

int main(void)
{
    long start_ns = now_ns(CLOCK_MONOTONIC);
    site_holds();
    pthread_t waker = start_thread(wake, NULL);
    long least_held_ns = timed_sleep_ns(30000);
    site_idles();
    least_held_ns += timed_sleep_ns(20000);
    pthread_mutex_unlock(&mutex);
    long whole_ns = now_ns(CLOCK_MONOTONIC) - start_ns;
    join_thread(waker);
    printf("hold_ns %ld %ld\n", least_held_ns, whole_ns - least_idle_ns);
    printf("idle_ns %ld %ld\n", least_idle_ns, whole_ns - least_held_ns);
    return 0;
}
