/* Forks 30 times while fresh threads allocate and lock; the fork handlers allocate too.
 * No child may hang, each child's work is counted, and what the parent did before
 * forking is counted once rather than once per child. */
#include "common.h"

enum { ROUNDS = 30, WORKERS = 3 };
static pthread_mutex_t worker_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t go;

SITE void site_before_fork(void)
{
    CHURN(10, 1000);
}
SITE void site_fork_prepare(void)
{
    CHURN(1, 16);
}
SITE void site_fork_child_handler(void)
{
    CHURN(1, 24);
}
SITE void site_child_work(void)
{
    CHURN(100, 48);
}

SITE void site_worker(void)
{
    REPEAT (300) {
        CHURN(1, 64);
        LOCK_UNLOCK(1, &worker_lock);
    }
}

static void *worker(void *arg)
{
    pthread_barrier_wait(&go);
    site_worker();
    return arg;
}

int main(void)
{
    site_before_fork();
    pthread_barrier_init(&go, NULL, WORKERS + 1);
    CHECK(pthread_atfork(site_fork_prepare, NULL, site_fork_child_handler) == 0);
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t threads[WORKERS];
        for (int i = 0; i < WORKERS; i++)
            threads[i] = start_thread(worker, NULL);
        pthread_barrier_wait(&go);
        pid_t pid = fork();
        if (pid == 0) {
            site_child_work();
            if (round % 2)
                _exit(0);
            exit(0);
        }
        CHECK(reap(pid) == 0);
        for (int i = 0; i < WORKERS; i++)
            join_thread(threads[i]);
    }
    printf("%d children finished\n", ROUNDS);
    return 0;
}
