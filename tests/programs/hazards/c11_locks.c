/* Uses C11 threads and mutexes. In glibc these call the pthread code internally, so hooks on
 * pthread_create and pthread_mutex_lock alone never see them.
 * The acquisitions and the allocations of both threads are counted all the same. */
#include "common.h"
#include <threads.h>

static mtx_t lock;
static int total;

SITE int site_mtx_lock(void *arg)
{
    (void)arg;
    REPEAT (1000) {
        CHECK(mtx_lock(&lock) == thrd_success);
        total++;
        CHECK(mtx_unlock(&lock) == thrd_success);
    }
    CHURN(10, 58);
    return 0;
}

SITE void site_mtx_try_and_timed(void)
{
    struct timespec due = ms_from_now(CLOCK_REALTIME, 60000);
    CHECK(mtx_trylock(&lock) == thrd_success);
    CHECK(mtx_trylock(&lock) == thrd_busy);
    CHECK(mtx_unlock(&lock) == thrd_success);
    CHECK(mtx_timedlock(&lock, &due) == thrd_success);
    CHECK(mtx_unlock(&lock) == thrd_success);
}

int main(void)
{
    thrd_t threads[2];
    CHECK(mtx_init(&lock, mtx_timed) == thrd_success);
    for (int i = 0; i < 2; i++)
        CHECK(thrd_create(&threads[i], site_mtx_lock, NULL) == thrd_success);
    for (int i = 0; i < 2; i++)
        CHECK(thrd_join(threads[i], NULL) == thrd_success);
    REPEAT (10)
        site_mtx_try_and_timed();
    printf("total %d\n", total);
    return 0;
}
