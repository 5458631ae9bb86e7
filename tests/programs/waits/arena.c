/* arena THREADS: all in `site_churn` share glibc's one arena, with blocks of 2,048 to 4,095 bytes.
 * Several threads go on until they have slept 200 times, for which it is the main reason. */
#include "../answers/team.h"

#include <malloc.h>
#include <sys/resource.h>

static long threads, sleeps;

SITE void *site_churn(void *unused)
{
    struct rusage usage = {0};
    for (long before = 0;
         threads == 1 ? !before++ : __atomic_load_n(&sleeps, __ATOMIC_SEQ_CST) < 200;) {
        CHURN(20000, 2100 + repeat_ % 1024);
        long known = usage.ru_nvcsw;
        getrusage(RUSAGE_THREAD, &usage);
        __atomic_add_fetch(&sleeps, usage.ru_nvcsw - known, __ATOMIC_SEQ_CST);
    }
    return unused;
}

int main(int argc, char **argv)
{
    mallopt(M_ARENA_MAX, 1);
    run_team(threads = strtol(argv[argc - 1], NULL, 10), site_churn);
    return 0;
}
