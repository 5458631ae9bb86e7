/* Starts copies of itself by vfork, posix_spawn, system and popen; one vfork child fails
 * to exec and calls _exit while sharing the parent's memory. All four copies are
 * counted, and the parent is still recorded afterwards. */
#include "common.h"
#include <spawn.h>

SITE void site_parent_before(void)
{
    CHURN(100, 32);
}
SITE void site_parent_after(void)
{
    CHURN(200, 40);
}
SITE void site_spawned(void)
{
    CHURN(50, 72);
}

static NOINLINE int run_by_vfork(const char *path, char **args)
{
    pid_t pid = vfork();
    if (pid == 0) {
        execv(path, args);
        _exit(127);
    }
    return reap(pid);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        site_spawned();
        printf("child of %s\n", argv[1]);
        return 0;
    }
    char *self = exe_path("");
    CHECK(setenv("TARGET_SELF", self, 1) == 0);
    site_parent_before();

    CHECK(run_by_vfork(self, (char *[]){self, "vfork", NULL}) == 0);
    CHECK(run_by_vfork("/dev/null/absent", (char *[]){self, NULL}) == 127);

    pid_t pid;
    CHECK(posix_spawn(&pid, self, NULL, NULL, (char *[]){self, "posix_spawn", NULL}, environ) == 0);
    CHECK(reap(pid) == 0);
    CHECK(system("\"$TARGET_SELF\" system") == 0);

    char line[64];
    FILE *child = popen("\"$TARGET_SELF\" popen", "r");
    CHECK(child && fgets(line, sizeof line, child) && pclose(child) == 0);
    fputs(line, stdout);

    site_parent_after();
    return 0;
}
