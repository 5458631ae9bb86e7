/* Idles 100 ms in each of pthread_cond_timedwait, clockwait and wait on a monotonic-clock
 * condition variable, which the old versions of these symbols cannot handle. The mutex is
 * free meanwhile: those 300 ms are neither time waiting for it nor time holding it. */
#include "common.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static int ready;

SITE void site_waiter_lock(void)
{
    CHECK(pthread_mutex_lock(&lock) == 0);
}

SITE void site_idle_wait(int use_clockwait)
{
    struct timespec due = ms_from_now(CLOCK_MONOTONIC, 100);
    int result;
    do
        result = use_clockwait ? pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &due)
                               : pthread_cond_timedwait(&changed, &lock, &due);
    while (result == 0);
    struct timespec now = ms_from_now(CLOCK_MONOTONIC, 0);
    CHECK(result == ETIMEDOUT);
    CHECK(now.tv_sec > due.tv_sec || (now.tv_sec == due.tv_sec && now.tv_nsec >= due.tv_nsec));
}

SITE void site_signalled_wait(void)
{
    while (!ready)
        CHECK(pthread_cond_wait(&changed, &lock) == 0);
}

SITE void *site_notifier(void *arg)
{
    usleep(100000);
    CHECK(pthread_mutex_lock(&lock) == 0);
    ready = 1;
    CHECK(pthread_mutex_unlock(&lock) == 0 && pthread_cond_signal(&changed) == 0);
    return arg;
}

int main(void)
{
    pthread_condattr_t attr;
    pthread_condattr_init(&attr);
    pthread_condattr_setclock(&attr, CLOCK_MONOTONIC);
    CHECK(pthread_cond_init(&changed, &attr) == 0);

    site_waiter_lock();
    site_idle_wait(0);
    site_idle_wait(1);
    pthread_t notifier = start_thread(site_notifier, NULL);
    site_signalled_wait();
    pthread_mutex_unlock(&lock);
    join_thread(notifier);
    CHECK(pthread_cond_destroy(&changed) == 0);
    puts("two timeouts, one wakeup");
    return 0;
}
