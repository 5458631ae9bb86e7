/* Hooks that start other programs. They run in vfork children too, so they change no state. */
#include "hooks/hook.h"
#include "hooks/inherit.h"
#include "record/image.h"
#include "sys/clock.h"
#include "sys/kernel.h"

#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/single_threaded.h>

#define EXEC(path, environment, call)                                                              \
    DECLARE_INHERITED(environment);                                                                \
    note_exec(path, false, obstacle, HOOK_FRAME());                                                \
    int result = call;                                                                             \
    note_exec(path, true, obstacle, HOOK_FRAME());                                                 \
    return result

static void note_exec(const char *path, bool failed, enum hl_obstacle obstacle, hook_frame frame)
{
    real_resolve();
    image_end(failed ? HL_ENDING_NONE : HL_ENDING_EXEC, 0, frame);
    image_note_launch(clock_now_ns(), SYSCALL(getpid), path, failed, obstacle);
}

static int exec_path(const char *path, char *const *arguments, char *const *environment)
{
    EXEC(path, environment, real.execve(path, arguments, inherited));
}

static int exec_search(const char *file, char *const *arguments, char *const *environment)
{
    EXEC(file, environment, real.execvpe(file, arguments, inherited));
}

HOOK int hook_execve(const char *path, char *const arguments[], char *const environment[])
{
    return exec_path(path, arguments, environment);
}

HOOK int hook_execv(const char *path, char *const arguments[])
{
    return exec_path(path, arguments, environ);
}

HOOK int hook_execvpe(const char *file, char *const arguments[], char *const environment[])
{
    return exec_search(file, arguments, environment);
}

HOOK int hook_execvp(const char *file, char *const arguments[])
{
    return exec_search(file, arguments, environ);
}

HOOK int hook_fexecve(int descriptor, char *const arguments[], char *const environment[])
{
    EXEC(arguments[0] ? arguments[0] : "", environment,
         real.fexecve(descriptor, arguments, inherited));
}

HOOK int hook_execveat(int folder, const char *path, char *const arguments[],
                       char *const environment[], int flags)
{
    EXEC(path, environment, real.execveat(folder, path, arguments, inherited, flags));
}

static int exec_list(int (*exec)(const char *, char *const *, char *const *), const char *path,
                     const char *first, va_list rest, bool ends_with_environment)
{
    va_list counting;
    va_copy(counting, rest);
    size_t count = 1;
    for (const char *argument = first; argument; argument = va_arg(counting, char *))
        count++;
    va_end(counting);
    char *arguments[count];
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    return exec(path, arguments, ends_with_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_LIST_FORM(name, exec, ends_with_environment)                                        \
    HOOK int hook_##name(const char *path, const char *first, ...)                                 \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(exec, path, first, rest, ends_with_environment);                    \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_LIST_FORM(execl, exec_path, false)
DEFINE_LIST_FORM(execle, exec_path, true)
DEFINE_LIST_FORM(execlp, exec_search, false)

typedef __typeof__(posix_spawn) spawn_function;

/* The pid behind a process descriptor, or 0. Its fdinfo has it too, but opening that could take a
 * descriptor number from under another thread. */
static long pid_of_descriptor(int descriptor)
{
    struct {
        uint64_t mask, cgroup;
        uint32_t pid, rest[11];
    } info = {0}; /* the first version of struct pidfd_info, from Linux 6.13 */
    return SYSCALL(ioctl, descriptor, _IOWR(0xFF, 11, info), &info) == 0 ? info.pid : 0;
}

/* `child` gets a pid, or from the pidfd forms a descriptor. */
static int spawn(spawn_function *function, bool gives_pid, int *child, const char *path,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                 char *const *arguments, char *const *environment)
{
    if (!function)
        return ENOSYS; /* a weak reference was bound before the hook could be withdrawn */
    DECLARE_INHERITED(environment);
    uint64_t start_ns = clock_now_ns();
    pid_t own_pid = 0;
    child = child || !gives_pid ? child : &own_pid;
    int error = function(child, path, actions, attributes, arguments, inherited);
    long pid = error || !child ? 0 : gives_pid ? *child : pid_of_descriptor(*child);
    if (pid || (!error && obstacle))
        image_note_launch(start_ns, pid, path, false, obstacle);
    return error;
}

#define DEFINE_SPAWN(function, gives_pid)                                                          \
    HOOK int hook_##function(                                                                      \
        int *child, const char *path, const posix_spawn_file_actions_t *actions,                   \
        const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])   \
    {                                                                                              \
        return spawn(REAL(function), gives_pid, child, path, actions, attributes, arguments,       \
                     environment);                                                                 \
    }

/* The older ones hand a file without #! to the shell. */
DEFINE_SPAWN(old_posix_spawn, true)
DEFINE_SPAWN(old_posix_spawnp, true)
DEFINE_SPAWN(posix_spawn, true)
DEFINE_SPAWN(posix_spawnp, true)
DEFINE_SPAWN(pidfd_spawn, false)
DEFINE_SPAWN(pidfd_spawnp, false)

/* These two take no environment, and `environ` can be borrowed only with no other thread about. */
#define WITH_INHERITED_ENVIRON(command, call)                                                      \
    char **given = environ;                                                                        \
    DECLARE_INHERITED(given);                                                                      \
    if (obstacle && (command))                                                                     \
        image_note_launch(clock_now_ns(), 0, "/bin/sh", false, obstacle);                          \
    if (inherited == given || !__libc_single_threaded)                                             \
        return call;                                                                               \
    environ = (char **)inherited;                                                                  \
    __auto_type result = call;                                                                     \
    environ = given;                                                                               \
    return result

HOOK int hook_system(const char *command)
{
    WITH_INHERITED_ENVIRON(command, REAL(system)(command));
}

HOOK FILE *hook_popen(const char *command, const char *mode)
{
    WITH_INHERITED_ENVIRON(command, REAL(popen)(command, mode));
}

EXPORT(execve);
EXPORT(execv);
EXPORT(execvpe);
EXPORT(execvp);
EXPORT(fexecve);
EXPORT(execveat);
EXPORT(system);
EXPORT(popen);
EXPORT(execl);
EXPORT(execle);
EXPORT(execlp);
EXPORT(pidfd_spawn);
EXPORT(pidfd_spawnp);
EXPORT_VERSIONS(posix_spawn);
EXPORT_VERSIONS(posix_spawnp);
