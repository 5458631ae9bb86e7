/* Allocates on two threads and then ends at once by the function named in ENDING, with the
 * second thread still alive. The exit status is unchanged and the trace is readable
 * and complete, up to the very last allocation. */
#include "common.h"

#ifndef ENDING
#define ENDING by_exit
#endif
#include <semaphore.h>
#include <signal.h>
#include <sys/resource.h>

static sem_t worker_done;

SITE void site_early(void)
{
    CHURN(5000, 32);
}
SITE void site_parked_thread(void)
{
    LEAK(30, 200);
}
SITE void site_last_moment(void)
{
    LEAK(7, 1000);
}

static void *worker(void *arg)
{
    site_parked_thread();
    sem_post(&worker_done);
    for (;;)
        pause();
    return arg;
}

void by_exit(void)
{
    _exit(7);
}
void by_abort(void)
{
    abort();
}
void by_kill(void)
{
    kill(getpid(), SIGKILL);
}
void by_fault(void)
{
    *(volatile int *)keep(NULL) = 1;
}

int main(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sem_init(&worker_done, 0, 0);
    site_early();
    start_thread(worker, NULL);
    CHECK(sem_wait(&worker_done) == 0);
    puts("ending now");
    fflush(stdout);
    site_last_moment();
    ENDING();
    fail(__LINE__, "still running");
}
