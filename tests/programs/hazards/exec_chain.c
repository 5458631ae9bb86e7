/* Replaces itself four times under one pid, each time by a different exec call, after one
 * exec that fails. Every image is counted: none loses its last events, and none
 * overwrites the trace of the image before it. */
#include "common.h"
#include <fcntl.h>

SITE void site_first_image(void)
{
    CHURN(100, 16);
}
SITE void site_after_failed_exec(void)
{
    CHURN(110, 24);
}
SITE void site_middle_image(void)
{
    CHURN(120, 32);
}
SITE void site_last_image(void)
{
    CHURN(130, 40);
}

int main(int argc, char **argv)
{
    char *self = exe_path("");
    int stage = argc > 1 ? atoi(argv[1]) : 0;
    printf("stage %d\n", stage);
    fflush(stdout);

    switch (stage) {
    case 0:
        site_first_image();
        CHECK(execv("/dev/null/absent", argv) == -1 && errno == ENOTDIR);
        site_after_failed_exec();
        execv(self, (char *[]){self, "1", NULL});
        break;
    case 1:
        site_middle_image();
        execl(self, self, "2", (char *)NULL);
        break;
    case 2:
        site_middle_image();
        execvpe(self, (char *[]){self, "3", NULL}, environ);
        break;
    case 3:
        site_middle_image();
        fexecve(open(self, O_RDONLY | O_CLOEXEC), (char *[]){self, "4", NULL}, environ);
        break;
    default:
        site_last_image();
        return 0;
    }
    fail(__LINE__, "exec returned");
}
