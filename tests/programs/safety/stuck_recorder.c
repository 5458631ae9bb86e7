/* The first thread stops inside the recorder with the recorder's lock, in a strnlen of our own; so
 * build with -rdynamic. Meanwhile, over several ticks, a second thread allocates under a lock in
 * site_steady, 110 times in all. Then it kills the process, or with "resume" lets the first thread
 * go on after 200 ms, while it makes one allocation from a stack that is new. */
#include "../hazards/common.h"
#include <heaplock/heaplock.h>
#include <semaphore.h>
#include <signal.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t warm, stuck, released;

size_t strnlen(const char *text, size_t most)
{
    if (!strcmp(text, "stuck")) {
        sem_post(&stuck);
        sem_wait(&released);
        usleep(200000);
    }
    const char *end = memchr(text, 0, most);
    return end ? (size_t)(end - text) : most;
}

SITE void site_steady(void)
{
    pthread_mutex_lock(&mutex);
    usleep(1000);
    CHURN(1, 100);
    pthread_mutex_unlock(&mutex);
    BARRIER();
}

SITE void site_new(void)
{
    CHURN(1, 100);
}

static void *work(void *resumes)
{
    for (volatile int i = 0; i < 110; i++) {
        if (i == 10) {
            sem_post(&warm);
            sem_wait(&stuck);
        }
        site_steady();
    }
    if (!resumes)
        raise(SIGKILL);
    sem_post(&released);
    site_new();
    return NULL;
}

int main(int argc, char **argv)
{
    sem_init(&warm, 0, 0);
    sem_init(&stuck, 0, 0);
    sem_init(&released, 0, 0);
    pthread_t worker = start_thread(work, argc > 1 ? argv : NULL);
    sem_wait(&warm);
    heaplock_segment_begin("stuck");
    join_thread(worker);
    return 0;
}
