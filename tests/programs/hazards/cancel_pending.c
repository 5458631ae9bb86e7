/* A thread allocates and locks with a cancellation request pending. None of those calls is a
 * cancellation point, so a hook that reads, writes or sleeps must not make it one.
 * The thread finishes its work, all of it counted, before it is cancelled. */
#include "common.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int finished;

SITE void site_while_pending(void)
{
    CHURN(30000, 36);
    LOCK_UNLOCK(1000, &lock);
}

SITE void site_after_cancel(void)
{
    CHURN(10, 76);
}

static void *worker(void *arg)
{
    pthread_cancel(pthread_self());
    site_while_pending();
    finished = 1;
    pthread_testcancel();
    return arg;
}

int main(void)
{
    CHECK(join_thread(start_thread(worker, NULL)) == PTHREAD_CANCELED);
    CHECK(finished);
    site_after_cancel();
    puts("cancelled at the cancellation point");
    return 0;
}
