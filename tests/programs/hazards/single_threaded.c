/* Insists on being one thread with no children, as sandbox launchers and init programs do.
 * unshare(CLONE_THREAD) changes nothing but, like CLONE_NEWUSER, fails with EINVAL in a
 * threaded process. The checks pass and the work around them is counted. */
#include "common.h"
#include <dirent.h>
#include <sched.h>

SITE void site_before_check(void)
{
    CHURN(20000, 44);
}
SITE void site_after_check(void)
{
    CHURN(100, 84);
}

static int count_threads(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks);
    for (struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

int main(void)
{
    site_before_check();
    printf("threads: %d\n", count_threads());
    /* A container may refuse the call outright; only EINVAL means other threads exist. */
    printf("unshare: %s\n", unshare(CLONE_THREAD) != 0 && errno == EINVAL ? "threaded" : "alone");
    printf("children: %s\n", waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD ? "none" : "some");
    site_after_check();
    return 0;
}
