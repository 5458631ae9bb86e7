/* Runs 3000 short threads, ten at a time. Half begin with pthread_getattr_np, which allocates
 * while holding the thread's own lock. No thread's few events are lost when it ends,
 * although thread handles and stacks are reused all the time. */
#include "common.h"

enum { BATCHES = 300, WIDTH = 10 };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

SITE void site_short_thread(void)
{
    CHURN(4, 24);
    LEAK(1, 8);
    LOCK_UNLOCK(1, &lock);
}

static void *worker(void *query_stack)
{
    if (query_stack) {
        pthread_attr_t attr;
        CHECK(pthread_getattr_np(pthread_self(), &attr) == 0);
        pthread_attr_destroy(&attr);
    }
    site_short_thread();
    return NULL;
}

int main(void)
{
    REPEAT (BATCHES) {
        pthread_t threads[WIDTH];
        for (uintptr_t i = 0; i < WIDTH; i++)
            threads[i] = start_thread(worker, (void *)(i % 2));
        for (int i = 0; i < WIDTH; i++)
            join_thread(threads[i]);
    }
    printf("%d threads finished\n", BATCHES * WIDTH);
    return 0;
}
