/* lingering HOW [MIB]: touches MIB of heap, and then for each line on standard input allocates once
 * in site_line and answers "ok". HOW says who does that:
 *   main          the first thread
 *   pthread_exit  a second thread, after the first has ended that way
 *   raw_exit      likewise, after it has ended by the system call
 *   raw_fork      a child made by the system call, after its parent has exited */
#include "../hazards/common.h"
#include <sys/syscall.h>

SITE void site_line(void)
{
    CHURN(1, 100);
}

static void *serve(void *first_thread)
{
    if (first_thread)
        join_thread(*(pthread_t *)first_thread);
    for (char line[16]; fgets(line, sizeof line, stdin);) {
        site_line();
        CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    }
    exit(0);
}

int main(int argc, char **argv)
{
    static pthread_t self;
    size_t bytes = argc > 2 ? strtoul(argv[2], NULL, 10) << 20 : 1;
    keep(memset(keep(malloc(bytes)), 1, bytes));
    if (!strcmp(argv[1], "raw_fork") && syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))
        return 0;
    if (!strstr(argv[1], "exit"))
        serve(NULL);
    self = pthread_self();
    start_thread(serve, &self);
    if (!strcmp(argv[1], "raw_exit"))
        syscall(SYS_exit, 0);
    pthread_exit(NULL);
}
