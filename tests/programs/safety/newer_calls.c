/* Says whether the C library has pidfd_spawn and free_sized, and uses those that it has. The child
 * is /bin/true, with an empty environment; site_sized leaks nothing. */
#include "../hazards/common.h"
#include <dlfcn.h>
#include <spawn.h>

SITE void site_sized(void (*release)(void *, size_t))
{
    REPEAT (10)
        release(keep(malloc(40 + 100 * repeat_)), 40 + 100 * repeat_);
}

int main(void)
{
    __typeof__(posix_spawn) *spawn = dlsym(RTLD_DEFAULT, "pidfd_spawn");
    void (*release)(void *, size_t) = dlsym(RTLD_DEFAULT, "free_sized");
    printf("pidfd_spawn %d, free_sized %d\n", spawn != NULL, release != NULL);
    int descriptor = -1;
    if (spawn &&
        !spawn(&descriptor, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, (char *[]){NULL}))
        CHECK(wait(NULL) > 0);
    if (release)
        site_sized(release);
    return 0;
}
