/* Tasks from clone share their starter's thread-local storage, and one futex lock. */
#include "common.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>

enum { TASKS = 4, STACK_BYTES = 1 << 18 };

static int lock;
static long total;

static int count(void *unused)
{
    (void)unused;
    REPEAT (200000) {
        while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE))
            syscall(SYS_futex, &lock, FUTEX_WAIT, 1, NULL);
        total++;
        __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
        syscall(SYS_futex, &lock, FUTEX_WAKE, 1);
    }
    return 0;
}

SITE void site_after(void)
{
    CHURN(10, 8);
}

int main(void)
{
    pid_t tasks[TASKS];
    for (int i = 0; i < TASKS; i++)
        tasks[i] = clone(count, guarded_stack(STACK_BYTES) + STACK_BYTES, CLONE_VM | SIGCHLD, NULL);
    for (int i = 0; i < TASKS; i++)
        CHECK(reap(tasks[i]) == 0);
    site_after();
    printf("%ld\n", total);
    return 0;
}
