/* endings HOW: ends cleanly by quick_exit(3) or daemon(), or by the old or the current posix_spawn
 * starts the script ./plain, which has no #! line. Only the old one hands that to the shell. Or it
 * locks a robust mutex in a child made by a raw fork. Prints what happened. */
#include "../hazards/common.h"
#include <spawn.h>
#include <sys/syscall.h>

__asm__(".symver old_posix_spawn, posix_spawn@GLIBC_2.2.5");
__typeof__(posix_spawn) old_posix_spawn;

static void say_handler(void)
{
    dprintf(STDOUT_FILENO, "handler\n");
}

static void spawn_with(__typeof__(posix_spawn) *spawn)
{
    pid_t child = 0;
    int error = spawn(&child, "./plain", NULL, NULL, (char *[]){"./plain", NULL}, environ);
    printf("error %d, status %d\n", error, error ? -1 : reap(child));
}

static void lock_robust_mutex_after_raw_fork(void)
{
    pthread_mutex_t mutex;
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex, &robust);
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (!child) {
        LOCK_UNLOCK(2, &mutex);
        _exit(0);
    }
    printf("status %d\n", reap(child));
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (!strcmp(argv[1], "quick_exit")) {
        at_quick_exit(say_handler);
        quick_exit(3);
    }
    if (!strcmp(argv[1], "daemon"))
        printf("daemon %d\n", daemon(1, 1));
    else if (!strcmp(argv[1], "robust"))
        lock_robust_mutex_after_raw_fork();
    else
        spawn_with(strcmp(argv[1], "old_spawn") ? posix_spawn : old_posix_spawn);
    return 0;
}
