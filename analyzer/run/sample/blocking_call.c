#include "run/sample/blocking_call.h"

#include "base/proc.h"

#include <errno.h>
#include <string.h>

enum thread_state blocking_call_read(const char *folder, struct blocking_call *call)
{
    char line[256], *at = line;
    *call = (struct blocking_call){0};
    errno = 0;
    if (!proc_read(line, sizeof line, "%s/syscall", folder))
        return errno == EACCES || errno == EPERM ? THREAD_IS_HIDDEN : THREAD_RUNS_OR_IS_GONE;
    call->number = strtol(at, &at, 10);
    for (size_t i = 0; call->number >= 0 && i < CALL_ARGUMENTS; i++)
        call->arguments[i] = strtoull(at, &at, 16);
    call->sp = strtoull(at, &at, 16);
    call->pc = strtoull(at, &at, 16);
    return call->pc ? THREAD_IS_BLOCKED : THREAD_RUNS_OR_IS_GONE;
}

bool blocking_call_goes_on(const char *folder, const struct blocking_call *call)
{
    struct blocking_call again;
    return blocking_call_read(folder, &again) == THREAD_IS_BLOCKED &&
           memcmp(&again, call, sizeof again) == 0;
}
