/* Closes every descriptor above 2 as a daemon does, opens its own files on the freed numbers
 * and duplicates one over many high ones. Nobody else may read, write or close those
 * files, and the work before and after is all counted. */
#include "common.h"
#include <sys/stat.h>
#include <sys/syscall.h>

enum { FIRST = 3, FILES = 8, FD_END = 1024 };
static const char content[] = "owned by the program";

SITE void site_before_close(void)
{
    CHURN(500, 32);
}
SITE void site_after_close(void)
{
    CHURN(20000, 48);
}

static void *worker(void *arg)
{
    site_after_close();
    return arg;
}

static int is_high(int fd)
{
    return fd == 100 || fd == 255 || fd == 512 || fd >= 900;
}

static ino_t check_untouched(int fd)
{
    char seen[2 * sizeof content];
    struct stat info;
    CHECK(fstat(fd, &info) == 0 && S_ISREG(info.st_mode));
    CHECK(lseek(fd, 0, SEEK_CUR) == 0);
    CHECK(pread(fd, seen, sizeof seen, 0) == sizeof content);
    CHECK(memcmp(seen, content, sizeof content) == 0);
    return info.st_ino;
}

int main(void)
{
    site_before_close();
    for (int fd = FIRST; fd < FD_END; fd++)
        close(fd);
#ifdef SYS_close_range
    syscall(SYS_close_range, FIRST, ~0U, 0);
#endif
    for (int fd = FIRST; fd < FIRST + FILES; fd++) {
        CHECK(memfd_create("data", 0) == fd);
        CHECK(pwrite(fd, content, sizeof content, 0) == sizeof content);
    }
    for (int fd = FIRST; fd < FD_END; fd++)
        if (is_high(fd))
            CHECK(dup2(FIRST, fd) == fd);

    join_thread(start_thread(worker, NULL));
    usleep(50000);

    for (int fd = FIRST; fd < FIRST + FILES; fd++)
        check_untouched(fd);
    for (int fd = FIRST; fd < FD_END; fd++)
        if (is_high(fd))
            CHECK(check_untouched(fd) == check_untouched(FIRST));
    puts("files intact");
    return 0;
}
