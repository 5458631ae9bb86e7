#include "run/inspect/halt.h"

#include "base/clock.h"
#include "base/id_map.h"
#include "run/inspect/transfer.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POLL_US = 100,
    STOP_PATIENCE_MS = 2000,
    TRANSFER_PATIENCE_MS = 1000,
    EXIT_PATIENCE_MS = 200,
};

static uint64_t deadline_in(uint64_t ms)
{
    return clock_monotonic_ns() + ms * MILLISECOND_NS;
}

/* Sleeps a moment. False once the deadline has passed. */
static bool wait_more(uint64_t deadline_ns)
{
    usleep(POLL_US);
    return clock_monotonic_ns() < deadline_ns;
}

static bool read_registers(pid_t pid, long set, void *out, size_t *bytes)
{
    struct iovec room = {out, *bytes};
    bool read = ptrace(PTRACE_GETREGSET, pid, set, &room) == 0;
    *bytes = read ? room.iov_len : 0;
    return read;
}

/* Calls such as epoll_wait fail with EINTR after any stop. They are made to start again. */
static void take_registers(struct halted_thread *thread, const struct subject *subject,
                           const struct blocking_call *seen, bool is_our_stop)
{
    struct cpu_state *state = &thread->state;
    const size_t general_bytes = sizeof state->registers;
    size_t vector_bytes = CPU_VECTOR_BYTES;
    if (!cpu_read(thread->pid, seen, state))
        return;
    if (state->call.number >= 0 && state->call.number != SYS_close && state->result == -EINTR) {
        state->result = RESTART_UNLESS_HANDLED;
        cpu_write(thread->pid, state);
    }
    thread->cut = is_our_stop ? transfer_find_cut(subject, thread->pid, state) : NULL;
    thread->live_stack = state->call.sp - CPU_RED_ZONE_BYTES;
    thread->thread_pointer = cpu_thread_pointer(thread->pid, state);
    vec_extend_to(&thread->registers, (general_bytes + vector_bytes) / sizeof(uint64_t));
    memcpy(thread->registers.items, &state->registers, general_bytes);
    void *vectors = (char *)thread->registers.items + general_bytes;
    if (!read_registers(thread->pid, CPU_VECTOR_REGISTERS, vectors, &vector_bytes)) {
        vector_bytes = CPU_VECTOR_BYTES;
        read_registers(thread->pid, NT_PRFPREG, vectors, &vector_bytes);
    }
    thread->registers.count = (general_bytes + vector_bytes) / sizeof(uint64_t);
}

/* A first thread that ends before the others is reported to nobody. */
static bool has_ended(const struct subject *subject, const struct thread_place *thread)
{
    char status[256];
    return !proc_read(status, sizeof status, "/proc/%u/task/%u/status", subject->place.entry,
                      thread->entry) ||
           strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX");
}

enum hl_check_outcome halt_one(struct halt *halt, const struct subject *subject,
                               const struct thread_place *place)
{
    struct halted_thread thread = {.pid = (pid_t)place->pid};
    if (ptrace(PTRACE_SEIZE, thread.pid, NULL, (long)PTRACE_O_TRACESYSGOOD) != 0)
        return has_ended(subject, place) ? HL_CHECK_DONE : HL_CHECK_FORBIDDEN;
    char folder[48];
    struct blocking_call seen;
    snprintf(folder, sizeof folder, "/proc/%u/task/%u", subject->place.entry, place->entry);
    bool is_blocked = blocking_call_read(folder, &seen) == THREAD_IS_BLOCKED;
    ptrace(PTRACE_INTERRUPT, thread.pid, NULL, NULL);
    int status = 0;
    uint64_t deadline_ns = deadline_in(STOP_PATIENCE_MS);
    while (waitpid(thread.pid, &status, WNOHANG | __WALL) == 0 && !has_ended(subject, place))
        if (!wait_more(deadline_ns))
            return HL_CHECK_BUSY;
    if (!WIFSTOPPED(status))
        return HL_CHECK_DONE;
    thread.signal = status >> 16 ? 0 : WSTOPSIG(status);
    take_registers(&thread, subject, is_blocked ? &seen : NULL,
                   !thread.signal && WSTOPSIG(status) == SIGTRAP);
    vec_push(&halt->threads, thread);
    return HL_CHECK_DONE;
}

/* Threads start others until they are stopped, so the list is read until it has no new one. */
static enum hl_check_outcome stop_all(struct halt *halt, const struct subject *subject,
                                      bool at_exit)
{
    enum hl_check_outcome outcome = HL_CHECK_DONE;
    struct id_map seen = {0};
    for (size_t known = SIZE_MAX; outcome == HL_CHECK_DONE && known != seen.count;) {
        known = seen.count;
        thread_places threads = proc_threads(subject->place.entry, false);
        vec_each (thread, &threads) {
            if (outcome != HL_CHECK_DONE || thread->has_ended || id_map_find(&seen, thread->pid) ||
                (at_exit && thread->own_pid == subject->header->layout.exiting_tid))
                continue;
            id_map_intern(&seen, thread->pid, 1);
            outcome = !at_exit && transfer_is_blocked(subject, thread)
                          ? HL_CHECK_BUSY
                          : halt_one(halt, subject, thread);
        }
        vec_free(&threads);
    }
    id_map_free(&seen);
    return outcome;
}

/* Ending between a stop and its repair would leave the program a wrong result. */
static sigset_t block_signals(void)
{
    sigset_t all, old_mask;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &old_mask);
    return old_mask;
}

static void let_go(struct halted_thread *thread)
{
    if (thread->pid && ptrace(PTRACE_DETACH, thread->pid, NULL, (long)thread->signal) != 0)
        waitpid(thread->pid, NULL, WNOHANG | __WALL); /* it was killed meanwhile */
    vec_free(&thread->registers);
    free(thread->cut);
    thread->cut = NULL;
}

static bool is_asked_to_end(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

/* All at once, since one may be waiting for another. */
static void finish_transfers(struct halt *halt, size_t count)
{
    for (bool gave_up = false; count; usleep(POLL_US)) {
        bool gives_up = !gave_up && is_asked_to_end();
        gave_up |= gives_up;
        vec_each (thread, &halt->threads) {
            if (thread->cut && gives_up)
                ptrace(PTRACE_INTERRUPT, thread->pid, NULL, NULL);
            if (thread->cut && transfer_has_ended(thread->cut, &thread->signal)) {
                let_go(thread);
                count--;
            }
        }
    }
}

void halt_end(struct halt *halt)
{
    sigset_t old_mask = block_signals();
    size_t cut_count = 0;
    vec_each (thread, &halt->threads) {
        cut_count += thread->cut != NULL;
        if (thread->cut)
            transfer_resume(thread->cut);
        else
            let_go(thread);
    }
    finish_transfers(halt, cut_count);
    vec_free(&halt->threads);
    sigprocmask(SIG_SETMASK, &old_mask, NULL);
}

static void add_exiting_thread(struct halt *halt, const struct subject *subject)
{
    const struct hl_layout *layout = &subject->header->layout;
    struct halted_thread thread = {.live_stack = layout->exiting_stack,
                                   .thread_pointer = layout->exiting_thread_pointer};
    vec_extend_to(&thread.registers, HL_SAVED_REGISTERS);
    subject_read(subject, layout->exiting_registers, thread.registers.items,
                 HL_SAVED_REGISTERS * sizeof(uint64_t));
    vec_push(&halt->threads, thread);
}

enum hl_check_outcome halt_begin(struct halt *halt, const struct subject *subject, bool at_exit)
{
    sigset_t old_mask = block_signals();
    *halt = (struct halt){0};
    enum hl_check_outcome outcome = stop_all(halt, subject, at_exit);
    for (uint64_t deadline_ns = deadline_in(TRANSFER_PATIENCE_MS);
         outcome == HL_CHECK_BUSY && !at_exit && clock_monotonic_ns() < deadline_ns;) {
        halt_end(halt);
        usleep(TRANSFER_PATIENCE_MS * 1000 / 20);
        outcome = stop_all(halt, subject, at_exit);
    }
    sigprocmask(SIG_SETMASK, &old_mask, NULL);
    if (at_exit)
        add_exiting_thread(halt, subject);
    return outcome;
}

void halt_await_exit(void)
{
    uint64_t deadline_ns = deadline_in(EXIT_PATIENCE_MS);
    for (pid_t ended = 0; ended >= 0 && (ended || wait_more(deadline_ns));)
        ended = waitpid(-1, NULL, WNOHANG | __WALL);
}
