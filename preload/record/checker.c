#include "record/checker.h"

#include "record/real.h"
#include "stream/capture.h"
#include "stream/live_file.h"
#include "sys/kernel.h"
#include "sys/loaded.h"
#include "sys/text.h"
#include "unwind/modules.h"

#include <limits.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { CHILD_STACK_BYTES = 32 * KIB };

static int become_checker(void *unused)
{
    (void)unused;
    static const char *const places[] = {HEAPLOCK_BINDIR_FROM_LIBDIR "/", "", "../analyzer/"};
    char path[PATH_MAX], digits[48];
    struct text image = TEXT_IN(digits);
    text_add_number(&image, (uint64_t)SYSCALL(getppid), 10);
    text_add(&image, ".");
    text_add_number(&image, live_header->serial, 10);
    const char *arguments[] = {"heaplock", "ctl",          "leak-check", "--exiting",
                               digits,     capture_path(), NULL};
    SYSCALL(prctl, PR_SET_PDEATHSIG, SIGKILL);
    for (int stream = 0; stream <= STDERR_FILENO; stream++) {
        SYSCALL(close, stream);
        SYSCALL(openat, AT_FDCWD, "/dev/null", O_RDWR);
    }
    SYSCALL(close_range, STDERR_FILENO + 1, UINT_MAX);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        struct text name = TEXT_IN(path);
        text_add(&name, module_path(module_of_preload()));
        name.length = (size_t)(path_base_name(path) - path);
        text_add(&name, places[i]);
        text_add(&name, "heaplock");
        SYSCALL(execve, path, arguments, &arguments[COUNT_OF(arguments) - 1]);
    }
    return 1;
}

long checker_start(void)
{
    _Alignas(16) uint8_t stack[CHILD_STACK_BYTES];
    return real.clone(become_checker, stack + sizeof stack, CLONE_VM | CLONE_VFORK, NULL);
}

bool checker_is_running(long pid)
{
    return SYSCALL(wait4, pid, 0, WNOHANG | __WALL) == 0;
}
