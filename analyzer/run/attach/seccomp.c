#include "run/attach/seccomp.h"

#include "run/inspect/cpu.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#define CURE                                                                                       \
    "restart it under `heaplock record`, or add --ignore-seccomp if you know that its filter "     \
    "only returns errors"

/* The stub's, the loader's and the recorder's. */
#define CALL(name)                                                                                 \
    {                                                                                              \
#name, SYS_##name                                                                          \
    }
static const struct {
    const char *name;
    uint32_t number;
} needed_calls[] = {CALL(openat),
                    CALL(read),
                    CALL(pread64),
                    CALL(close),
                    CALL(fstat),
                    CALL(newfstatat),
                    CALL(readlinkat),
                    CALL(getcwd),
                    CALL(mmap),
                    CALL(munmap),
                    CALL(mprotect),
                    CALL(mremap),
                    CALL(madvise),
                    CALL(mincore),
                    CALL(brk),
                    CALL(futex),
                    CALL(rt_sigprocmask),
                    CALL(sigaltstack),
                    CALL(tgkill),
                    CALL(restart_syscall),
                    CALL(getpid),
                    CALL(getppid),
                    CALL(gettid),
                    CALL(prctl),
                    CALL(prlimit64),
                    CALL(uname),
                    CALL(sched_getaffinity),
                    CALL(clock_gettime),
                    CALL(nanosleep),
                    CALL(getrandom),
                    CALL(memfd_create),
                    CALL(socketpair),
                    CALL(recvmsg)};

/* What is known of the accumulator on the way to an instruction. */
struct reach {
    bool is_reached, is_known;
    uint32_t value;
};

static void lead_to(struct reach *next, struct reach reach)
{
    reach.is_known &= !next->is_reached || (next->is_known && next->value == reach.value);
    *next = reach;
}

static bool is_harmless(uint32_t verdict)
{
    verdict &= SECCOMP_RET_ACTION_FULL;
    return verdict == SECCOMP_RET_ALLOW || verdict == SECCOMP_RET_LOG ||
           verdict == SECCOMP_RET_ERRNO;
}

static bool jump_is_taken(const struct sock_filter *jump, uint32_t value)
{
    return BPF_OP(jump->code) == BPF_JEQ   ? value == jump->k
           : BPF_OP(jump->code) == BPF_JGT ? value > jump->k
           : BPF_OP(jump->code) == BPF_JGE ? value >= jump->k
                                           : (value & jump->k) != 0;
}

static struct reach after_step(const struct sock_filter *step, struct reach before, uint32_t call)
{
    bool loads = step->code == (BPF_LD | BPF_W | BPF_ABS);
    if (loads && step->k == offsetof(struct seccomp_data, nr))
        return (struct reach){true, true, call};
    if (loads && step->k == offsetof(struct seccomp_data, arch))
        return (struct reach){true, true, CPU_AUDIT_ARCH};
    before.value &= step->code == (BPF_ALU | BPF_AND | BPF_K) ? step->k : UINT32_MAX;
    before.is_known &= step->code == (BPF_ALU | BPF_AND | BPF_K);
    return before;
}

/* Jumps only go forward, and the kernel has checked that they stay inside. */
bool filter_may_kill(const struct sock_filter *filter, size_t count, uint32_t call)
{
    struct reach *reaches = xcalloc(count + 1, sizeof *reaches);
    bool may_kill = false;
    reaches->is_reached = true;
    for (size_t i = 0; i < count; i++) {
        const struct sock_filter *step = &filter[i];
        struct reach here = reaches[i], *next = &reaches[i + 1];
        bool is_known = here.is_known && BPF_SRC(step->code) == BPF_K;
        if (!here.is_reached)
            continue;
        if (BPF_CLASS(step->code) == BPF_RET) {
            may_kill |= BPF_RVAL(step->code) != BPF_K || !is_harmless(step->k);
        } else if (step->code == (BPF_JMP | BPF_JA)) {
            lead_to(next + step->k, here);
        } else if (BPF_CLASS(step->code) == BPF_JMP) {
            if (!is_known || jump_is_taken(step, here.value))
                lead_to(next + step->jt, here);
            if (!is_known || !jump_is_taken(step, here.value))
                lead_to(next + step->jf, here);
        } else {
            lead_to(next, after_step(step, here, call));
        }
    }
    free(reaches);
    return may_kill;
}

bool seccomp_may_call(uint32_t tid, struct error *error)
{
    static struct sock_filter filter[BPF_MAXINSNS];
    long count = 0;
    for (long index = 0; (count = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, index, filter)) > 0;
         index++)
        for (size_t i = 0; i < COUNT_OF(needed_calls); i++)
            if (filter_may_kill(filter, (size_t)count, needed_calls[i].number))
                return error_set(error,
                                 "its seccomp filter may kill it for calling %s; restart it "
                                 "without the filter",
                                 needed_calls[i].name);
    return errno == ENOENT ||
           error_set(error,
                     "it has a seccomp filter that cannot be read, and might kill it; " CURE);
}

struct confinement {
    uint64_t mode, filters;
    bool is_administrator;
};

static struct confinement confinement_of(const char *status)
{
    struct confinement found = {0};
    const char *powers = strstr(status, "\nCapEff:");
    proc_status_number(status, "\nSeccomp:", &found.mode);
    proc_status_number(status, "\nSeccomp_filters:", &found.filters);
    found.is_administrator =
        powers && strtoull(powers + strlen("\nCapEff:"), NULL, 16) >> CAP_SYS_ADMIN & 1;
    return found;
}

static bool shares_our_cgroup(uint32_t pid)
{
    char ours[4096], theirs[sizeof ours];
    proc_read(ours, sizeof ours, "/proc/self/cgroup");
    proc_read(theirs, sizeof theirs, "/proc/%u/cgroup", pid);
    return strcmp(ours, theirs) == 0;
}

/* Filters that heaplock has too are a container's, and those return errors. */
bool seccomp_may_stop(const struct running_process *process, bool *must_read, struct error *error)
{
    char status[sizeof process->subject.place.status];
    proc_read(status, sizeof status, "/proc/self/status");
    struct confinement ours = confinement_of(status),
                       theirs = confinement_of(process->subject.place.status);
    bool are_alike = true;
    thread_places threads = proc_threads(process->pid, false);
    vec_each (thread, &threads) {
        if (!proc_read(status, sizeof status, "/proc/%u/task/%u/status", process->pid,
                       thread->entry))
            continue;
        struct confinement own = confinement_of(status);
        are_alike &= own.mode == theirs.mode && own.filters == theirs.filters;
    }
    vec_free(&threads);
    bool is_shared = theirs.mode == ours.mode && theirs.filters == ours.filters &&
                     shares_our_cgroup(process->pid);
    *must_read = !process->ignores_seccomp && !(are_alike && (!theirs.mode || is_shared));
    if (*must_read && !(are_alike && theirs.mode == SECCOMP_MODE_FILTER))
        return error_set(error, "it has a strict seccomp mode, or a seccomp filter on some of its "
                                "threads, which might kill it; " CURE);
    return !*must_read || (ours.is_administrator && !ours.mode) ||
           error_set(error,
                     "it has a seccomp filter that might kill it; attach as root on the host, "
                     "who can read that, or " CURE);
}
