/* Wraps mmap and sigprocmask with code that allocates and locks, as tracers and MPI libraries do.
 * Build with -rdynamic. It calls neither itself, so site_traced has nothing, and site_own has 3. */
#include "../hazards/common.h"
#include <signal.h>
#include <sys/syscall.h>

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

SITE void site_traced(void)
{
    LOCK_UNLOCK(1, &log_lock);
    CHURN(1, 32);
}

void *mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset)
{
    site_traced();
    return (void *)syscall(SYS_mmap, at, bytes, protection, flags, file, offset);
}

int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    site_traced();
    return (int)syscall(SYS_rt_sigprocmask, how, set, old, sizeof(long));
}

SITE void site_own(void)
{
    CHURN(3, 1);
}

int main(void)
{
    site_own();
    return 0;
}
