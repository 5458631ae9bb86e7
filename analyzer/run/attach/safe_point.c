#include "run/attach/safe_point.h"

#include "base/clock.h"
#include "run/sample/unwind.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LOCK_IS_AWAITED = 2, /* what glibc's locks wait on */
    STARTING_FRAMES = 2, /* libc's, before main or a thread's function */
    TELLING_TICKS = 2,   /* of CPU time: at least one whole tick has passed */
    STAT_USER_TICKS = 14,
    STAT_KERNEL_TICKS = 15,
    POLL_US = 1000,
};

static bool is_plain_futex_wait(const struct blocking_call *call)
{
    return call->number == SYS_futex && ((int)call->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT;
}

bool is_mutex_wait(const struct blocking_call *call)
{
    return is_plain_futex_wait(call) && (int)call->arguments[2] == LOCK_IS_AWAITED;
}

enum interruption interruption_of(const struct blocking_call *call)
{
    const uint64_t *arguments = call->arguments;
    switch (call->number) {
    case SYS_futex:
        return ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ||
                       (is_plain_futex_wait(call) && !is_mutex_wait(call))
                   ? INTERRUPTION_IS_UNSEEN
                   : INTERRUPTION_HARMS;
    case SYS_recvfrom:
    case SYS_recvmsg:
        return arguments[call->number == SYS_recvfrom ? 3 : 2] & MSG_WAITALL
                   ? INTERRUPTION_HARMS
                   : INTERRUPTION_RESTARTS_TIMEOUT; /* if the socket has one */
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return (int)arguments[3] < 0 ? INTERRUPTION_IS_UNSEEN : INTERRUPTION_RESTARTS_TIMEOUT;
    case SYS_epoll_pwait2:
        return arguments[3] ? INTERRUPTION_RESTARTS_TIMEOUT : INTERRUPTION_IS_UNSEEN;
    case SYS_rt_sigtimedwait:
        return arguments[2] ? INTERRUPTION_RESTARTS_TIMEOUT : INTERRUPTION_IS_UNSEEN;
#ifdef SYS_poll
    case SYS_poll:
    case SYS_select:
    case SYS_pause:
#endif
    case SYS_read:
    case SYS_readv:
    case SYS_accept:
    case SYS_accept4:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_flock:
    case SYS_msgrcv:
    case SYS_mq_timedreceive:
    case SYS_restart_syscall:
        return INTERRUPTION_IS_UNSEEN;
    default:
        return INTERRUPTION_HARMS;
    }
}

struct registers registers_of_call(const struct blocking_call *call)
{
    struct registers registers = {.pc = call->pc};
    registers_set(&registers, MACHINE_SP, call->sp);
    return registers;
}

/* The result lasts until the next call. */
static const struct native_stack *stack_of(struct running_process *process, uint32_t tid,
                                           const struct registers *registers, bool is_in_call)
{
    static struct native_stack stack;
    struct snapshot snapshot = {
        .time_ns = clock_monotonic_ns(), .registers = *registers, .is_in_system_call = is_in_call};
    struct live_memory memory;
    live_memory_begin(&memory, process->pid, tid);
    unwind((struct walk){&snapshot, &process->space, &memory, .may_leave_copy = true}, &stack);
    live_memory_end(&memory);
    return &stack;
}

/* An allocator that is linked into the program cannot be told from the rest of that. */
static enum module_role role_at(const struct running_process *process,
                                const struct native_frame *frame)
{
    const struct remote_module *module = modules_at(&process->modules, frame->pc);
    return module && !module->is_executable ? module->role : MODULE_OF_PROGRAM;
}

static bool has_own_allocator(const struct running_process *process)
{
    vec_each (module, &process->modules.all)
        if (module->is_executable && module->role == MODULE_ALLOCATOR)
            return true;
    return false;
}

static size_t count_frames(const struct running_process *process, const struct native_stack *stack,
                           size_t *next, enum module_role role)
{
    size_t first = *next;
    while (*next < stack->count && role_at(process, &stack->frames[*next]) == role)
        ++*next;
    return *next - first;
}

/* From the inside out, a safe stack has an idle call of libc's and the hook that made it, if any;
 * the program; and what started the thread. So libc is calling nothing back, as it does under its
 * locks in fork and dl_iterate_phdr. */
bool is_safe_point(struct running_process *process, uint32_t tid, const struct registers *registers,
                   const struct blocking_call *call)
{
    const struct native_stack *stack = stack_of(process, tid, registers, call);
    for (size_t i = 0; i < stack->count; i++)
        if (stack->frames[i].was_interrupted)
            return false;
    size_t next = 0, calling = count_frames(process, stack, &next, MODULE_LIBC);
    if (call ? is_plain_futex_wait(call) && calling > 1 : calling || has_own_allocator(process))
        return false;
    if (calling)
        count_frames(process, stack, &next, MODULE_RECORDER);
    size_t own = count_frames(process, stack, &next, MODULE_OF_PROGRAM);
    size_t starting = count_frames(process, stack, &next, MODULE_LIBC);
    /* A stack that leads nowhere may be a goroutine's, with no room to spare, unless it is in libc.
     */
    if (!starting)
        return calling && next == stack->count && (own || stack->is_whole);
    return stack->is_whole && starting <= STARTING_FRAMES &&
           count_frames(process, stack, &next, MODULE_OF_PROGRAM) <= 1 && next == stack->count;
}

/* A hook that is blocked in the real function looks at the image before it goes on. */
static bool sleeps_outside(struct running_process *process, uint32_t tid, const char *folder)
{
    struct blocking_call call;
    if (blocking_call_read(folder, &call) != THREAD_IS_BLOCKED || call.number < 0)
        return false;
    struct registers registers = registers_of_call(&call);
    const struct native_stack *stack = stack_of(process, tid, &registers, true);
    bool is_past_signal = false;
    for (const struct native_frame *frame = stack->frames; frame < stack->frames + stack->count;
         frame++) {
        is_past_signal |= frame->was_interrupted;
        if (role_at(process, frame) == MODULE_RECORDER &&
            (is_past_signal || frame == stack->frames))
            return false;
    }
    return blocking_call_goes_on(folder, &call);
}

static bool is_clear_of_recorder(struct running_process *process, const struct thread_place *thread)
{
    char folder[48];
    struct blocking_call call;
    snprintf(folder, sizeof folder, "/proc/%u/task/%u", process->pid, thread->entry);
    if (blocking_call_read(folder, &call) != THREAD_IS_BLOCKED || call.number < 0)
        return false;
    struct registers registers = registers_of_call(&call);
    const struct native_stack *stack = stack_of(process, thread->pid, &registers, true);
    for (size_t i = 0; i < stack->count; i++)
        if (role_at(process, &stack->frames[i]) == MODULE_RECORDER)
            return false;
    return stack->is_whole && blocking_call_goes_on(folder, &call);
}

bool sleeps_clear_of_recorder(struct running_process *process, uint32_t own_tid)
{
    bool is_clear = false;
    thread_places threads = proc_threads(process->pid, false);
    vec_each (thread, &threads)
        is_clear |= thread->own_pid == own_tid && is_clear_of_recorder(process, thread);
    vec_free(&threads);
    return is_clear;
}

struct pending_thread {
    uint32_t tid;
    char folder[48];
    uint64_t first_ticks;
};

static uint64_t ticks_of(const char *folder)
{
    return proc_stat_number(folder, STAT_USER_TICKS) + proc_stat_number(folder, STAT_KERNEL_TICKS);
}

/* The recorder itself knows of the threads that are in its longer stretches. */
bool await_threads_outside(struct running_process *process, uint64_t deadline_ns)
{
    VEC(struct pending_thread) pending = {0};
    thread_places threads = proc_threads(process->pid, false);
    vec_each (thread, &threads) {
        struct pending_thread entry = {.tid = thread->pid};
        snprintf(entry.folder, sizeof entry.folder, "/proc/%u/task/%u", process->pid,
                 thread->entry);
        entry.first_ticks = ticks_of(entry.folder);
        if (!thread->has_ended)
            vec_push(&pending, entry);
    }
    for (; pending.count && clock_monotonic_ns() < deadline_ns; usleep(POLL_US)) {
        size_t kept = 0;
        vec_each (thread, &pending)
            if (access(thread->folder, F_OK) == 0 &&
                ticks_of(thread->folder) < thread->first_ticks + TELLING_TICKS &&
                !sleeps_outside(process, thread->tid, thread->folder))
                pending.items[kept++] = *thread;
        pending.count = kept;
    }
    bool are_outside = !pending.count;
    vec_free(&pending);
    vec_free(&threads);
    return are_outside;
}
