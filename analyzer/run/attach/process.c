#include "run/attach/process.h"

#include "base/clock.h"
#include "base/file_io.h"
#include "base/text.h"
#include "run/target.h"

#include <heaplock/format/attach.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define INSTEAD "run it under `heaplock record` instead"

enum { STARTING_POLL_US = 2000 };

static uint64_t status_number(const struct running_process *process, const char *label)
{
    uint64_t value = 0;
    proc_status_number(process->subject.place.status, label, &value);
    return value;
}

static bool read_status(struct running_process *process, uint32_t entry)
{
    struct process_place *place = &process->subject.place;
    place->entry = place->pid = entry;
    return proc_read(place->status, sizeof place->status, "/proc/%u/status", entry);
}

static bool refuse_if_traced(const struct running_process *process, struct error *error)
{
    uint32_t tracer = (uint32_t)status_number(process, "\nTracerPid:");
    char name[32];
    if (!tracer)
        return true;
    proc_read(name, sizeof name, "/proc/%u/comm", tracer);
    return error_set(error, "a debugger or tracer is already there, %.*s (%u); detach that first",
                     (int)strcspn(name, "\n"), name, tracer);
}

bool process_explain_refusal(struct running_process *process, struct error *error)
{
    read_status(process, process->pid);
    if (!refuse_if_traced(process, error))
        return false;
    uid_t user = (uid_t)status_number(process, "\nUid:");
    const struct passwd *account = getpwuid(user);
    char scope[8], *path = xasprintf("/proc/%u/mem", process->pid);
    struct stat status = {0};
    stat(path, &status);
    free(path);
    proc_read(scope, sizeof scope, "/proc/sys/kernel/yama/ptrace_scope");
    if (*scope == '3')
        return error_set(error, "Yama forbids all tracing until a restart "
                                "(kernel.yama.ptrace_scope is 3); " INSTEAD);
    if (user != geteuid() && geteuid())
        return error_set(error,
                         "it belongs to another user, %s (%u); attach as that user or as root",
                         account ? account->pw_name : "unnamed", user);
    if (status.st_uid != user && geteuid())
        return error_set(error, "it is not dumpable, as after it changes its user or calls "
                                "prctl(PR_SET_DUMPABLE, 0); attach as root");
    if (*scope > '0' && geteuid())
        return error_set(error,
                         "Yama does not let you trace it (kernel.yama.ptrace_scope is %c); "
                         "attach as root, or set that to 0",
                         *scope);
    return error_set(error, "there is no permission to trace it; attach as root, in a container "
                            "with --cap-add SYS_PTRACE");
}

static bool is_recursive_mutex(const uint8_t *bytes)
{
    struct __pthread_mutex_s mutex;
    memcpy(&mutex, bytes, sizeof mutex);
    return mutex.__kind == PTHREAD_MUTEX_RECURSIVE_NP && !mutex.__spins && !mutex.__list.__prev &&
           !mutex.__list.__next && mutex.__lock >= 0 && mutex.__lock <= 2;
}

/* The loader's state is private, but has two recursive mutexes side by side in only one place. */
static uint64_t find_loader_lock(const struct running_process *process)
{
    const struct remote_module *loader = modules_find(&process->modules, MODULE_LOADER);
    Elf64_Sym symbol = module_symbol(&process->subject, loader, "_rtld_global");
    uint8_t state[8192];
    size_t bytes = symbol.st_size < sizeof state ? symbol.st_size : sizeof state;
    if (!loader || !subject_read(&process->subject, loader->bias + symbol.st_value, state, bytes))
        return 0;
    for (size_t at = 0; at + 2 * sizeof(pthread_mutex_t) <= bytes; at += sizeof(uint64_t))
        if (is_recursive_mutex(state + at) &&
            is_recursive_mutex(state + at + sizeof(pthread_mutex_t)))
            return loader->bias + symbol.st_value + at;
    return 0;
}

static uint32_t program_notes(const struct running_process *process)
{
    char *path = xasprintf("%s/exe", process->subject.place.folder);
    uint32_t notes = target_notes(path);
    free(path);
    return notes;
}

static bool is_starting(const struct running_process *process)
{
    return modules_find(&process->modules, MODULE_LOADER)
               ? process->modules.is_changing
               : !(program_notes(process) & (HL_NOTE_STATIC | HL_NOTE_FOREIGN));
}

static bool accept_runtime(struct running_process *process, struct error *error)
{
    if (!modules_find(&process->modules, MODULE_LIBC))
        return error_set(error,
                         "%s, so it cannot load the recorder; link it dynamically against glibc",
                         program_notes(process) & HL_NOTE_STATIC
                             ? "it is linked statically"
                             : "it uses musl or another C library, or is not 64-bit");
    if (!process_libc_function(process, "dlopen"))
        return error_set(
            error,
            "its glibc is older than 2.34, which the recorder needs; run it on a newer system");
    vec_each (module, &process->modules.all)
        if (module_address(&process->subject, module, "__sanitizer_set_report_path"))
            return error_set(error, "it is built with a sanitizer; profile a plain build");
    process->loader_lock = find_loader_lock(process);
    return process->loader_lock ||
           error_set(error, "the loader of its glibc is not one that heaplock knows; " INSTEAD);
}

static bool accept_recorder(struct running_process *process, struct error *error)
{
    const struct remote_module *recorder = modules_find(&process->modules, MODULE_RECORDER);
    bool is_late = false;
    subject_read(&process->subject, module_address(&process->subject, recorder, HL_ATTACH_IS_LATE),
                 &is_late, sizeof is_late);
    process->entry = module_address(&process->subject, recorder, HL_ATTACH_FUNCTION);
    /* Its constructor may not have run yet. */
    if (!recorder || is_late || (process->entry && process->modules.is_changing))
        return true;
    if (!process->modules.capture)
        return error_set(error,
                         "it has the recorder preloaded, but that records nothing; restart "
                         "it without, or with HEAPLOCK_OUT set to a folder that it can write");
    return error_set(error,
                     "it has the recorder preloaded, and records into %s; use `heaplock "
                     "report` and `heaplock ctl` on that instead",
                     process->modules.capture);
}

static void read_name(struct running_process *process)
{
    char words[4096];
    proc_read(words, sizeof words, "%s/cmdline", process->subject.place.folder);
    words[strcspn(words, " :")] = '\0';
    snprintf(process->name, sizeof process->name, "%s",
             *path_base_name(words) ? path_base_name(words) : "program");
}

static bool open_present_image(struct running_process *process, struct error *error)
{
    subject_close(&process->subject);
    bool has_status = read_status(process, process->pid);
    process->own_pid = proc_innermost_pid(process->subject.place.status);
    if (!has_status || !proc_living_folder(&process->subject.place))
        return error_set(error, "it has ended, or is a thread of the kernel");
    if (!subject_open_memory(&process->subject))
        return process_explain_refusal(process, error);
    process->subject.is_still = true; /* little is read */
    read_name(process);
    modules_read(&process->modules, &process->subject);
    return refuse_if_traced(process, error);
}

bool process_open(struct running_process *process, uint32_t pid, uint64_t deadline_ns,
                  struct error *error)
{
    *process = (struct running_process){.subject = {.memory = -1, .pagemap = -1}, .pid = pid};
    process->space.files = &process->files;
    if (!proc_is_ours())
        return error_set(error, "/proc is not that of heaplock's PID namespace; mount one that is");
    if (!read_status(process, pid))
        return error_set(error, "there is no such process; find its id with pgrep or ps");
    process->pid = (uint32_t)status_number(process, "\nTgid:");
    if (process->pid == (uint32_t)getpid())
        return error_set(error, "that is heaplock itself");
    while (open_present_image(process, error)) {
        if (strstr(process->subject.place.status, "\nState:\tT"))
            return error_set(error, "it is stopped; let it go on with `kill -CONT %u`",
                             process->pid);
        if ((process_lives(process) && !is_starting(process)) || clock_monotonic_ns() > deadline_ns)
            return accept_runtime(process, error) && accept_recorder(process, error);
        usleep(STARTING_POLL_US);
    }
    return false;
}

void process_close(struct running_process *process)
{
    address_space_clear(&process->space);
    modules_free(&process->modules);
    subject_close(&process->subject);
}

/* The descriptor is of one address space, and reads nothing once that is gone. Before that, address
 * 0 gives an error. */
bool process_lives(const struct running_process *process)
{
    return pread(process->subject.memory, &(char){0}, 1, 0) != 0;
}

uint64_t process_libc_function(const struct running_process *process, const char *name)
{
    return module_address(&process->subject, modules_find(&process->modules, MODULE_LIBC), name);
}
