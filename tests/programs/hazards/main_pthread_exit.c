/* The main thread leaves through pthread_exit and a worker carries on, by which time
 * /proc/self/maps and /proc/self/exe are no longer usable. The process ends with the
 * worker, so no extra thread may keep it alive, and all three sites are counted. */
#include "common.h"

static pthread_t main_thread;

SITE void site_main_thread(void)
{
    CHURN(100, 24);
}
SITE void site_outliving(void)
{
    CHURN(200, 48);
}
SITE void site_exit_handler(void)
{
    CHURN(5, 72);
}

static void *worker(void *arg)
{
    join_thread(main_thread);
    usleep(20000);
    site_outliving();
    puts("worker outlived main");
    return arg;
}

int main(void)
{
    main_thread = pthread_self();
    CHECK(atexit(site_exit_handler) == 0);
    site_main_thread();
    start_thread(worker, NULL);
    pthread_exit(NULL);
}
