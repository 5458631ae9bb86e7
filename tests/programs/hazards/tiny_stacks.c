/* Allocates and locks on threads with PTHREAD_STACK_MIN stacks, 4 KiB of which the program
 * uses itself. Large thread-local data or large frames in a hook make the thread fail
 * to start or overflow. All eight threads run and are counted. */
#include "common.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

SITE void site_tiny_stack(void)
{
    CHURN(1000, 40);
    LOCK_UNLOCK(100, &lock);
}

static void *worker(void *arg)
{
    char ballast[4096];
    memset(keep(ballast), 1, sizeof ballast);
    site_tiny_stack();
    keep(ballast);
    return arg;
}

int main(void)
{
    size_t size = PTHREAD_STACK_MIN;
    for (int i = 0; i < 8; i++) {
        pthread_attr_t attr;
        pthread_t thread;
        pthread_attr_init(&attr);
        if (i % 2)
            CHECK(pthread_attr_setstack(&attr, guarded_stack(size), size) == 0);
        else
            CHECK(pthread_attr_setstacksize(&attr, size) == 0);
        CHECK(pthread_create(&thread, &attr, worker, NULL) == 0);
        join_thread(thread);
        pthread_attr_destroy(&attr);
    }
    puts("small stacks were enough");
    return 0;
}
