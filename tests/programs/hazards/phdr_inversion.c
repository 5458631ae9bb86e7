/* One thread waits for a mutex inside a dl_iterate_phdr callback while the mutex's owner
 * allocates. That is safe unless allocating needs the loader's list lock, as it does
 * with many unwinders. The program finishes and all events are counted. */
#include "common.h"
#include <link.h>
#include <semaphore.h>

static pthread_mutex_t registry = PTHREAD_MUTEX_INITIALIZER;
static sem_t inside_callback;

SITE void site_mutex_owner(void)
{
    CHURN(10, 88);
}

SITE void site_callback(void)
{
    LOCK_UNLOCK(1, &registry);
    CHURN(5, 104);
}

static int visit(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)info, (void)size, (void)data;
    sem_post(&inside_callback);
    site_callback();
    return 1;
}

static void *lister(void *arg)
{
    dl_iterate_phdr(visit, NULL);
    return arg;
}

int main(void)
{
    sem_init(&inside_callback, 0, 0);
    pthread_mutex_lock(&registry);
    pthread_t thread = start_thread(lister, NULL);
    CHECK(sem_wait(&inside_callback) == 0);
    site_mutex_owner();
    pthread_mutex_unlock(&registry);
    join_thread(thread);
    puts("no deadlock");
    return 0;
}
