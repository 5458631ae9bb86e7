#include "run/attach/hold.h"

#include "base/clock.h"
#include "base/id_map.h"
#include "base/units.h"
#include "run/attach/safe_point.h"
#include "run/attach/seccomp.h"
#include "run/inspect/halt.h"

#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <unistd.h>

#define WAKING_PATIENCE_NS (250 * MILLISECOND_NS)

#define GET_RSEQ_CONFIGURATION 0x420f /* not in older headers */

enum { ROUND_US = 500 };

/* The order in which threads are tried. */
enum candidate { CANDIDATE_IDLE, CANDIDATE_RUNNING, CANDIDATE_TIMED, CANDIDATE_NONE };

struct search {
    struct running_process *process;
    struct work *work;
    struct caller caller;
    bool must_read_filters;
    bool saw_mutex_wait, saw_other_work;
    uint64_t start_ns;
    struct id_map sleeps; /* pairs of a thread and how often it had slept */
};

/* A call whose timeout starts again is best interrupted just after it began. */
static bool has_just_begun(struct search *search, uint32_t tid, const char *folder)
{
    char status[sizeof search->process->subject.place.status];
    uint64_t sleeps = 0;
    proc_read(status, sizeof status, "%s/status", folder);
    proc_status_number(status, "\nvoluntary_ctxt_switches:", &sleeps);
    bool is_known = id_map_find(&search->sleeps, id_pair(tid, 0)),
         is_same = id_map_find(&search->sleeps, id_pair(tid, (uint32_t)sleeps + 1));
    id_map_intern(&search->sleeps, id_pair(tid, 0), 1);
    id_map_intern(&search->sleeps, id_pair(tid, (uint32_t)sleeps + 1), 1);
    return is_known && !is_same;
}

/* Sleeping threads that would not do are never stopped. */
static bool is_candidate(struct search *search, const struct thread_place *thread,
                         enum candidate wanted)
{
    char folder[48];
    struct blocking_call call;
    snprintf(folder, sizeof folder, "/proc/%u/task/%u", search->process->pid, thread->entry);
    bool is_blocked = blocking_call_read(folder, &call) == THREAD_IS_BLOCKED;
    *(is_blocked && is_mutex_wait(&call) ? &search->saw_mutex_wait : &search->saw_other_work) =
        true;
    if (!is_blocked)
        return wanted == CANDIDATE_RUNNING;
    enum interruption interruption = interruption_of(&call);
    struct registers registers = registers_of_call(&call);
    bool is_due = wanted == CANDIDATE_IDLE
                      ? interruption == INTERRUPTION_IS_UNSEEN
                      : wanted == CANDIDATE_TIMED &&
                            interruption == INTERRUPTION_RESTARTS_TIMEOUT &&
                            (has_just_begun(search, thread->pid, folder) ||
                             clock_monotonic_ns() - search->start_ns >
                                 MIN(WAKING_PATIENCE_NS, search->work->patience_ns / 2));
    return is_due && is_safe_point(search->process, thread->pid, &registers, &call);
}

/* The kernel would no longer abort such a sequence when the thread came back to it. */
static bool may_be_in_restartable_sequence(const struct caller *caller)
{
    struct {
        uint64_t area;
        uint32_t rest[4];
    } configuration = {0};
    uint64_t sequence = 0;
    ptrace(GET_RSEQ_CONFIGURATION, caller->thread.pid, sizeof configuration, &configuration);
    subject_read(&caller->process->subject, configuration.area + sizeof sequence, &sequence,
                 sizeof sequence);
    return sequence;
}

/* Its lock for dlopen is recursive, so trying that would not show that this thread has it. */
static bool loader_is_idle(const struct running_process *process)
{
    pthread_mutex_t locks[2];
    return subject_read(&process->subject, process->loader_lock, locks, sizeof locks) &&
           !locks[0].__data.__lock && !locks[1].__data.__lock;
}

static bool has_stopped_safely(struct caller *caller)
{
    const struct cpu_state *state = &caller->held->state;
    struct registers registers = stub_registers_to_unwind(&state->registers);
    const struct blocking_call *call = cpu_will_restart(state) ? &state->call : NULL;
    return (call ? interruption_of(call) != INTERRUPTION_HARMS
                 : !may_be_in_restartable_sequence(caller)) &&
           stub_can_restore(caller->held->pid) && loader_is_idle(caller->process) &&
           is_safe_point(caller->process, caller->thread.pid, &registers, call);
}

/* A filter that has been refused may not allow restart_syscall either. */
static void avoid_restart_call(const struct halted_thread *held)
{
    struct cpu_state state = held->state;
    if (!cpu_will_restart(&state) || state.result != RESTART_BY_BLOCK)
        return;
    state.result = RESTART_UNLESS_HANDLED;
    cpu_write(held->pid, &state);
}

static enum work_outcome work_with(struct search *search, const struct halted_thread *held,
                                   struct error *error)
{
    struct caller *caller = &search->caller;
    if (!held->registers.count)
        return WORK_AGAIN;
    caller->held = held;
    if (search->must_read_filters && !seccomp_may_call(caller->thread.pid, error)) {
        avoid_restart_call(held);
        return WORK_FAILED;
    }
    if (held->signal || held->cut || !process_lives(caller->process) || !has_stopped_safely(caller))
        return WORK_AGAIN;
    enum work_outcome outcome = caller_begin(caller, error);
    return outcome == WORK_DONE ? search->work->run(caller, search->work->context, error) : outcome;
}

static enum work_outcome try_thread(struct search *search, const struct thread_place *thread,
                                    struct error *error)
{
    struct halt halt = {0};
    uint64_t start_ns = clock_monotonic_ns();
    enum hl_check_outcome stop = halt_one(&halt, &search->process->subject, thread);
    enum work_outcome outcome = stop == HL_CHECK_DONE ? WORK_AGAIN : WORK_FAILED;
    search->caller.thread = *thread;
    if (stop == HL_CHECK_FORBIDDEN)
        process_explain_refusal(search->process, error);
    else if (stop != HL_CHECK_DONE)
        error_set(error, "its thread %u is stuck in the kernel; try again later", thread->pid);
    else if (halt.threads.count)
        outcome = work_with(search, halt.threads.items, error);
    search->work->held_ns = MAX(search->work->held_ns, clock_monotonic_ns() - start_ns);
    halt_end(&halt);
    return outcome;
}

static enum work_outcome try_all_threads(struct search *search, struct error *error)
{
    enum work_outcome outcome = WORK_AGAIN;
    thread_places threads = proc_threads(search->process->pid, false);
    for (enum candidate wanted = 0; wanted < CANDIDATE_NONE; wanted++)
        vec_each (thread, &threads)
            if (outcome == WORK_AGAIN && !thread->has_ended && loader_is_idle(search->process) &&
                is_candidate(search, thread, wanted))
                outcome = try_thread(search, thread, error);
    vec_free(&threads);
    return outcome;
}

static bool explain_timeout(const struct search *search, struct error *error)
{
    char status[256];
    uint32_t pid = search->process->pid;
    proc_read(status, sizeof status, "/proc/%u/status", pid);
    if (strstr(status, "\nState:\tT"))
        return error_set(error, "it is stopped; let it go on with `kill -CONT %u`", pid);
    if (search->saw_mutex_wait && !search->saw_other_work)
        return error_set(
            error,
            "all its threads wait for mutexes, as in a deadlock, so none can load the "
            "recorder; `gdb -p %u` shows where, and a run under `heaplock record` who holds them",
            pid);
    return error_set(
        error,
        "no thread came to a safe point within %s: each stayed in libc or a callback "
        "from it, the loader, the allocator, Go's runtime, a signal handler or a call that a stop "
        "would cut "
        "short; raise --timeout, or if that is where they always are, use `heaplock record`",
        format_ns((double)search->work->patience_ns).text);
}

static bool may_go_on(const struct search *search, struct error *error)
{
    sigset_t pending;
    sigpending(&pending);
    if (!process_lives(search->process))
        return error_set(error, "it has ended, or has run another program");
    if (search->work->may_be_cancelled &&
        (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM)))
        return error_set(error, "interrupted before any thread came to a safe point");
    return clock_monotonic_ns() - search->start_ns < search->work->patience_ns ||
           explain_timeout(search, error);
}

bool hold_for_work(struct running_process *process, struct work *work, struct error *error)
{
    struct search search = {.process = process, .work = work, .start_ns = clock_monotonic_ns()};
    sigset_t all, old_mask;
    modules_read(&process->modules, &process->subject);
    if (!may_go_on(&search, error) || !caller_prepare(&search.caller, process, error) ||
        !seccomp_may_stop(process, &search.must_read_filters, error))
        return false;
    /* Ctrl-Z would keep the thread held. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &old_mask);
    enum work_outcome outcome = WORK_AGAIN;
    while ((outcome = try_all_threads(&search, error)) == WORK_AGAIN && may_go_on(&search, error))
        usleep(ROUND_US);
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
    id_map_free(&search.sleeps);
    return outcome == WORK_DONE;
}
