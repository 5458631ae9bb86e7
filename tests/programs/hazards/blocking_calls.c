/* Semaphores, futexes and barriers keep their results, errno, cancellation and signals, and a wait
 * that is left by a jump or a fork harms no later one. */
#include "common.h"

#include <linux/futex.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>

static sem_t semaphore;
static pthread_barrier_t barrier;
static sigjmp_buf escape;
static int word, serial_results;
static pid_t forked;

#define FAILS_WITH(error, call) CHECK((call) == -1 && errno == (error))
#define KEEPS_ERRNO(call) CHECK((errno = EDOM, (call) == 0) && errno == EDOM)

static void do_nothing(int signal)
{
    (void)signal;
}

/* Only the alarm that does nothing repeats, in case it comes before the wait. */
static void on_alarm(void (*handler)(int), int flags)
{
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, handler == do_nothing ? 5000 : 0}, {0, 5000}},
              NULL);
}

static void post(int signal)
{
    (void)signal;
    sem_post(&semaphore);
}

static void jump(int signal)
{
    siglongjmp(escape, signal);
}

static void fork_and_post(int signal)
{
    forked = _Fork();
    post(signal);
}

static void check_results(void)
{
    struct timespec soon = ms_from_now(CLOCK_REALTIME, 2), malformed = {0, -1};
    FAILS_WITH(EAGAIN, sem_trywait(&semaphore));
    FAILS_WITH(ETIMEDOUT, sem_timedwait(&semaphore, &soon));
    KEEPS_ERRNO(sem_post(&semaphore));
    FAILS_WITH(EINVAL, sem_timedwait(&semaphore, &malformed));
    FAILS_WITH(EINVAL, sem_clockwait(&semaphore, CLOCK_BOOTTIME, &soon));
    KEEPS_ERRNO(sem_timedwait(&semaphore, &soon));
    FAILS_WITH(EAGAIN, syscall(SYS_futex, &word, FUTEX_WAIT, 1, NULL));
    FAILS_WITH(ETIMEDOUT, syscall(SYS_futex, &word, FUTEX_WAIT, 0, &(struct timespec){0, 1000}));
    FAILS_WITH(EFAULT, syscall(SYS_futex, 8L, FUTEX_WAIT, 0, NULL));
    FAILS_WITH(EFAULT, syscall(SYS_futex, -8L, FUTEX_WAIT, 0, NULL));
    FAILS_WITH(EINVAL, syscall(SYS_futex, &word, FUTEX_WAIT_BITSET, 0, NULL, NULL, 0));
    KEEPS_ERRNO(syscall(SYS_futex, &word, FUTEX_WAKE_BITSET, 1, NULL, NULL, 1));
    FAILS_WITH(ENOSYS, syscall(-1));
}

static void check_signals(void)
{
    on_alarm(do_nothing, 0);
    FAILS_WITH(EINTR, sem_wait(&semaphore));
    FAILS_WITH(EINTR, syscall(SYS_futex, &word, FUTEX_WAIT, 0, NULL));
    on_alarm(post, SA_RESTART);
    KEEPS_ERRNO(sem_wait(&semaphore));
    REPEAT (3) {
        if (!sigsetjmp(escape, 1)) {
            on_alarm(jump, 0);
            for (;;)
                syscall(SYS_futex, &word, FUTEX_WAIT, 0, NULL);
        }
    }
    on_alarm(fork_and_post, SA_RESTART);
    CHECK(sem_wait(&semaphore) == 0);
    if (!forked)
        _exit(7);
    CHECK(reap(forked) == 7);
}

/* With an argument, the cancellation is pending and the semaphore is free. */
static void *be_cancelled(void *at_once)
{
    if (at_once)
        CHECK(sem_post(&semaphore) == 0 && pthread_cancel(pthread_self()) == 0);
    sem_wait(&semaphore);
    return NULL;
}

static void check_cancellation(void)
{
    pthread_t thread = start_thread(be_cancelled, NULL);
    /* glibc counts a semaphore's waiters in its second word. */
    while (!__atomic_load_n((int *)&semaphore + 1, __ATOMIC_SEQ_CST))
        usleep(100);
    usleep(5000);
    CHECK(pthread_cancel(thread) == 0 && join_thread(thread) == PTHREAD_CANCELED);
    CHECK(join_thread(start_thread(be_cancelled, &word)) == PTHREAD_CANCELED);
    CHECK(sem_trywait(&semaphore) == 0);
}

SITE void *site_meet(void *unused)
{
    REPEAT (500) {
        int result = pthread_barrier_wait(&barrier);
        __atomic_add_fetch(&serial_results, result == PTHREAD_BARRIER_SERIAL_THREAD,
                           __ATOMIC_SEQ_CST);
        CHURN(1, 8);
    }
    return unused;
}

int main(void)
{
    CHECK(sem_init(&semaphore, 0, 0) == 0 && pthread_barrier_init(&barrier, NULL, 2) == 0);
    check_results();
    check_signals();
    check_cancellation();
    pthread_t other = start_thread(site_meet, NULL);
    site_meet(NULL);
    join_thread(other);
    printf("%d meetings\n", serial_results);
    return 0;
}
