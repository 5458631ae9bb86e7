#include "run/attach/call.h"

#include "base/clock.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define PATIENCE_NS (10 * SECOND_NS)

enum {
    STACK_ALIGNMENT = 16,
    CALL_STOP = SIGTRAP | 0x80,
    SET_ID_SIGNAL =
        __SIGRTMIN + 1, /* glibc's setuid waits for it, under a lock that dlopen takes */
};

static size_t stub_bytes(void)
{
    return roundup((size_t)(stub_code_end - stub_code), sizeof(long));
}

/* A module that cannot be unloaded is preferred. */
static uint64_t find_room(const struct running_process *process)
{
    uint64_t found = 0;
    vec_each (module, &process->modules.all)
        if (module->spare.end - module->spare.start >= stub_bytes() &&
            (!found || module->role == MODULE_LIBC || module->role == MODULE_LOADER ||
             module->is_executable))
            found = module->spare.end - stub_bytes();
    return found;
}

bool caller_prepare(struct caller *caller, struct running_process *process, struct error *error)
{
    const struct remote_module *libc = modules_find(&process->modules, MODULE_LIBC);
    Elf64_Sym state = module_symbol(&process->subject, libc, "__libc_dlerror_result"),
              number = module_symbol(&process->subject, libc, "errno");
    /* The usual names may lead to the recorder's hooks. */
    *caller = (struct caller){
        .process = process,
        .code = find_room(process),
        .common = {.try_lock = process_libc_function(process, "__pthread_mutex_trylock"),
                   .unlock = process_libc_function(process, "__pthread_mutex_unlock"),
                   .errno_location = process_libc_function(process, "__errno_location"),
                   .dlerror_offset = state.st_shndx && number.st_shndx
                                         ? (int64_t)(state.st_value - number.st_value)
                                         : 0,
                   .pid = process->own_pid}};
    return (caller->code && caller->common.try_lock && caller->common.unlock &&
            caller->common.errno_location) ||
           error_set(error,
                     "its libraries lack the room or the functions that attaching needs; run "
                     "it under `heaplock record` instead");
}

static uint64_t signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

static uint64_t signal_set(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? strtoull(line + strlen(label), NULL, 16) : 0;
}

/* One that the kernel would drop but for a tracer; or 0, and each system call then has to stop. */
static int ignored_signal(const struct caller *caller)
{
    char status[sizeof caller->process->subject.place.status];
    proc_read(status, sizeof status, "/proc/%u/task/%u/status", caller->process->pid,
              caller->thread.entry);
    uint64_t by_default = signal_bit(SIGURG) | signal_bit(SIGWINCH) | signal_bit(SIGCHLD);
    uint64_t ignored = (by_default & ~signal_set(status, "\nSigCgt:")) |
                       (signal_set(status, "\nSigIgn:") & signal_bit(SIGPIPE));
    ignored &= ~signal_set(status, "\nSigPnd:") & ~signal_set(status, "\nShdPnd:");
    /* One that some thread blocks is often waited for, but is then blocked in all. */
    return __builtin_ffsll((long long)(ignored & ~caller->common.old_mask));
}

static bool place_code(const struct caller *caller)
{
    size_t length = (size_t)(stub_code_end - stub_code);
    long *wanted = xcalloc(2, stub_bytes()), *found = wanted + stub_bytes() / sizeof *wanted;
    memcpy(wanted, stub_code, length);
    bool placed = subject_read(&caller->process->subject, caller->code, found, stub_bytes());
    for (size_t i = 0; placed && i < stub_bytes() / sizeof *wanted; i++)
        placed = found[i] == wanted[i] || ptrace(PTRACE_POKETEXT, caller->thread.pid,
                                                 caller->code + i * sizeof *wanted, wanted[i]) == 0;
    free(wanted);
    return placed;
}

enum work_outcome caller_begin(struct caller *caller, struct error *error)
{
    struct stub_call *common = &caller->common;
    if (ptrace(PTRACE_GETSIGMASK, caller->thread.pid, sizeof common->old_mask, &common->old_mask))
        return WORK_AGAIN;
    common->tid = caller->thread.own_pid;
    common->signal = (uint64_t)ignored_signal(caller);
    common->blocked_mask = ~signal_bit(SET_ID_SIGNAL) &
                           (common->signal ? ~signal_bit((int)common->signal) : UINT64_MAX);
    caller->free_stack = caller->held->live_stack;
    if (place_code(caller))
        return WORK_DONE;
    error_set(error, "its code cannot be written to: %s; run it under `heaplock record` instead",
              strerror(errno));
    return WORK_FAILED;
}

static uint64_t below(uint64_t address, size_t count)
{
    return (address - count) / STACK_ALIGNMENT * STACK_ALIGNMENT;
}

/* Unlike ptrace, it does not write to a guard page. */
static bool write_stack(const struct caller *caller, uint64_t address, const void *bytes,
                        size_t count)
{
    return process_vm_writev((pid_t)caller->thread.pid, &(struct iovec){(void *)bytes, count}, 1,
                             &(struct iovec){(void *)address, count}, 1, 0) == (ssize_t)count;
}

uint64_t caller_put(struct caller *caller, const void *bytes, size_t count)
{
    caller->free_stack = below(caller->free_stack, count);
    return write_stack(caller, caller->free_stack, bytes, count) ? caller->free_stack : 0;
}

/* SIGCHLD is blocked, and tells of each stop. False if it has ended, or at the deadline. */
static bool await_stop(pid_t thread, uint64_t deadline_ns, int *status)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    pid_t changed = 0;
    while (!(changed = waitpid(thread, status, WNOHANG | __WALL)) &&
           clock_monotonic_ns() < deadline_ns)
        sigtimedwait(&child, NULL, &(struct timespec){0, MILLISECOND_NS});
    return changed > 0 && WIFSTOPPED(*status);
}

static bool run_stub(const struct caller *caller)
{
    pid_t thread = (pid_t)caller->thread.pid;
    int own_signal = (int)caller->common.signal, signal = 0, status = 0;
    uint64_t deadline_ns = clock_monotonic_ns() + PATIENCE_NS;
    struct cpu_state now = {0};
    while (ptrace(own_signal ? PTRACE_CONT : PTRACE_SYSCALL, thread, NULL, (long)signal) == 0 &&
           await_stop(thread, deadline_ns, &status) && cpu_read(thread, NULL, &now)) {
        signal = status >> 16 || WSTOPSIG(status) == CALL_STOP ? 0 : WSTOPSIG(status);
        if (now.call.pc == caller->code + (uint64_t)(stub_signalled - stub_code) &&
            (own_signal
                 ? signal == own_signal
                 : WSTOPSIG(status) == CALL_STOP && now.result <= 0 && now.result != -ENOSYS))
            return true;
    }
    return false;
}

static void set_mask(const struct caller *caller, const uint64_t *mask)
{
    ptrace(PTRACE_SETSIGMASK, caller->thread.pid, sizeof *mask, mask);
}

static void put_registers_back(const struct halted_thread *held)
{
    const size_t general_words = sizeof held->state.registers / sizeof(uint64_t);
    stub_restore_vectors(held->pid, held->registers.items + general_words,
                         (held->registers.count - general_words) * sizeof(uint64_t));
    cpu_write(held->pid, &held->state);
}

/* The mask is other than its own only while the registers lead into the stub, which restores it. */
enum work_outcome caller_call(struct caller *caller, struct remote_call call, uint64_t *result,
                              struct error *error)
{
    struct {
        uint64_t room[2]; /* for a return address */
        struct stub_call call;
    } frame = {.call = caller->common};
    frame.call.function = call.function;
    memcpy(frame.call.arguments, call.arguments, sizeof call.arguments);
    frame.call.explain = call.explain;
    frame.call.lock = call.needs_loader_lock ? caller->process->loader_lock : 0;
    uint64_t lowest = below(caller->free_stack, sizeof frame), address = lowest + sizeof frame.room;
    struct user_regs_struct start =
        stub_enter(&frame.call, address, caller->code, &caller->held->state);
    if (!write_stack(caller, lowest, &frame, sizeof frame) ||
        !cpu_exchange(PTRACE_SETREGSET, caller->held->pid, NT_PRSTATUS, &start, sizeof start))
        return WORK_AGAIN;
    set_mask(caller, &caller->common.blocked_mask);
    if (!run_stub(caller)) {
        error_set(error,
                  "it ended meanwhile, or its thread %u is waiting for a lock that another "
                  "holds, and will go on by itself once it has that; try again",
                  caller->thread.pid);
        return WORK_FAILED;
    }
    subject_read(&caller->process->subject, lowest, &frame, sizeof frame);
    set_mask(caller, &caller->common.old_mask);
    put_registers_back(caller->held);
    *result = frame.call.result;
    caller->explanation = frame.call.explanation;
    return frame.call.was_called ? WORK_DONE : WORK_AGAIN;
}
