/* A broadcast wakes four workers, who each then keep the mutex for 10 ms in `site_work`. Prints the
 * least and the most that they can have waited for it in all. */
#include "../answers/team.h"

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;
static long asleep, filled_ns, worked_ns, least_ns, most_ns;

SITE void site_work(void)
{
    long start_ns = now_ns(CLOCK_MONOTONIC);
    pthread_mutex_lock(&queue_lock);
    most_ns += now_ns(CLOCK_MONOTONIC) - start_ns;
    asleep++;
    while (!filled_ns)
        pthread_cond_wait(&filled, &queue_lock);
    most_ns += now_ns(CLOCK_MONOTONIC) - filled_ns;
    least_ns += worked_ns;
    worked_ns += timed_sleep_ns(10000);
    pthread_mutex_unlock(&queue_lock);
    BARRIER();
}

static void *live(void *index)
{
    if (index) {
        site_work();
        return NULL;
    }
    while (!filled_ns) {
        usleep(1000);
        pthread_mutex_lock(&queue_lock);
        filled_ns = asleep == 4 ? now_ns(CLOCK_MONOTONIC) : 0;
        pthread_mutex_unlock(&queue_lock);
    }
    pthread_cond_broadcast(&filled);
    return NULL;
}

int main(void)
{
    run_team(5, live);
    printf("%ld %ld\n", least_ns, most_ns);
    return 0;
}
