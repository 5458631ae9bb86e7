#include "run/supervisor.h"

#include "base/clock.h"
#include "run/compressor.h"
#include "run/rounds.h"
#include "run/watcher.h"
#include "trace/seal.h"

#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define LEAST_ROUND_NS (SECOND_NS / 10)
#define LEAST_STALL_NS (SECOND_NS / 20)

struct supervisor {
    struct control *control;
    const struct recording_options *options;
    struct sealer *sealer;
    struct watcher *watcher;
    struct compressor *compressor;
    struct rounds rounds;
    record_list samples;
    uint64_t tick_at_ns, round_at_ns, write_at_ns;
    uint64_t start_at_ns, stop_at_ns; /* UINT64_MAX if not planned */
    uint32_t switches_seen;
};

/* Job control stops `record` along with its program, and faults are its own. */
static sigset_t handled_signals(void)
{
    static const int left_alone[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t signals;
    sigfillset(&signals);
    for (size_t i = 0; i < COUNT_OF(left_alone); i++)
        sigdelset(&signals, left_alone[i]);
    return signals;
}

void supervisor_block_signals(sigset_t *old_mask, struct sigaction *old_child_action)
{
    sigset_t signals = handled_signals();
    sigprocmask(SIG_BLOCK, &signals, old_mask);
    /* If it were ignored, the child's status would be thrown away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, old_child_action);
}

/* A signal that came as the program ended was meant for it, and must not replace its status. */
void supervisor_restore_signals(const sigset_t *mask, const struct sigaction *child_action)
{
    sigset_t signals = handled_signals();
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        continue;
    sigaction(SIGCHLD, child_action, NULL);
    sigprocmask(SIG_SETMASK, mask, NULL);
}

/* glibc would link the mutex into its list by pointers in the page, which any recorded process can
 * write. So the kernel is given a list of our own. */
void supervisor_take_ticker(struct control *control)
{
    static struct robust_list entry;
    static struct robust_list_head list;
    int *owner = &control->page->ticker.__data.__lock;
    entry.next = &list.list;
    list = (struct robust_list_head){{&entry}, (long)((uintptr_t)owner - (uintptr_t)&entry), NULL};
    syscall(SYS_set_robust_list, &list, sizeof list);
    __atomic_store_n(owner, gettid(), __ATOMIC_SEQ_CST);
    control->page->ticked_ns = control->page->origin_ns;
    control->page->watched = true;
}

void supervisor_free_ticker(struct control *control)
{
    static struct robust_list_head empty = {.list = {&empty.list}};
    __atomic_store_n(&control->page->ticker.__data.__lock, 0, __ATOMIC_SEQ_CST);
    syscall(SYS_set_robust_list, &empty, sizeof empty);
    control->page->ticked_ns = 0;
}

static void write_samples(struct supervisor *supervisor)
{
    if (supervisor->samples.count)
        control_append_events(supervisor->control, supervisor->samples.items,
                              supervisor->samples.count, &(struct error){""});
    supervisor->samples.count = 0;
}

/* Processes follow --delay and --duration too, but only to the nearest interval. */
static void follow_plan(struct supervisor *supervisor, uint64_t now_ns)
{
    struct control *control = supervisor->control;
    if (now_ns >= supervisor->start_at_ns)
        control_give(control, HL_COMMAND_START, NULL, &(struct error){""});
    else if (now_ns >= supervisor->stop_at_ns)
        control_give(control, HL_COMMAND_STOP, NULL, &(struct error){""});
    if (now_ns >= MIN(supervisor->start_at_ns, supervisor->stop_at_ns))
        supervisor->start_at_ns = supervisor->stop_at_ns = UINT64_MAX;
    uint32_t switches = __atomic_load_n(&control->page->switches, __ATOMIC_ACQUIRE);
    if (switches == supervisor->switches_seen)
        return;
    supervisor->switches_seen = switches;
    if (!control->page->recording) {
        supervisor->stop_at_ns = UINT64_MAX;
        return;
    }
    supervisor->start_at_ns = UINT64_MAX;
    if (supervisor->options->settings[HL_SETTING_DURATION].number &&
        supervisor->stop_at_ns == UINT64_MAX)
        supervisor->stop_at_ns =
            control->page->switched_ns + supervisor->options->settings[HL_SETTING_DURATION].number;
}

/* Processes cannot see that a tick is overdue, so readers have to be told. */
static void note_tick(struct supervisor *supervisor, uint64_t now_ns)
{
    uint64_t *ticked_ns = &supervisor->control->page->ticked_ns;
    uint64_t interval_ns = supervisor->options->settings[HL_SETTING_INTERVAL].number;
    if (now_ns - *ticked_ns > interval_ns + MAX(interval_ns, LEAST_STALL_NS)) {
        vec_push(&supervisor->samples,
                 (struct record){.tag = HL_RECORD_STALL, .stall = {*ticked_ns, now_ns}});
        write_samples(supervisor);
    }
    __atomic_store_n(ticked_ns, now_ns, __ATOMIC_RELEASE);
}

uint64_t supervisor_attend(struct supervisor *supervisor)
{
    uint64_t now_ns = clock_monotonic_ns(),
             interval_ns = supervisor->options->settings[HL_SETTING_INTERVAL].number;
    follow_plan(supervisor, now_ns);
    if (now_ns >= supervisor->tick_at_ns) {
        __atomic_add_fetch(&supervisor->control->page->generation, 1, __ATOMIC_SEQ_CST);
        note_tick(supervisor, now_ns);
        supervisor->tick_at_ns = MAX(supervisor->tick_at_ns + interval_ns, now_ns);
    }
    /* A long round must not hold up the next tick. */
    if (now_ns >= supervisor->round_at_ns &&
        rounds_advance(&supervisor->rounds, &supervisor->samples, supervisor->tick_at_ns))
        supervisor->round_at_ns =
            MAX(supervisor->round_at_ns + supervisor->rounds.period_ns, now_ns);
    if (now_ns >= supervisor->write_at_ns) {
        write_samples(supervisor);
        supervisor->write_at_ns = now_ns + SECOND_NS;
    }
    return MIN(supervisor->tick_at_ns, MIN(supervisor->start_at_ns, supervisor->stop_at_ns));
}

/* A terminal signals the whole foreground group, so the program has had those already. */
static void pass_on(pid_t child, const siginfo_t *signal)
{
    bool from_a_process = signal->si_code <= 0 && signal->si_pid != getpid();
    bool lost_terminal = signal->si_signo == SIGHUP && getsid(0) == getpid();
    if (signal->si_signo == SIGCHLD || signal->si_pid == child ||
        !(from_a_process || lost_terminal))
        return;
    if (signal->si_code == SI_QUEUE)
        sigqueue(child, signal->si_signo, signal->si_value);
    else
        kill(child, signal->si_signo);
}

struct supervisor *supervisor_start(struct control *control, struct kept_files *kept,
                                    const struct recording_options *options)
{
    uint64_t origin_ns = control->page->origin_ns;
    bool runs_at_once =
        !options->settings[HL_SETTING_DELAY].number && !options->settings[HL_SETTING_PAUSED].number;
    struct supervisor *supervisor = xcalloc(1, sizeof *supervisor);
    *supervisor = (struct supervisor){
        .control = control,
        .options = options,
        .sealer = sealer_open(control->folder, &(struct error){""}),
        .watcher = watcher_start(control, options->settings[HL_SETTING_INTERVAL].number, kept),
        .compressor = compressor_start(control),
        .tick_at_ns = origin_ns + options->settings[HL_SETTING_INTERVAL].number,
        .round_at_ns = origin_ns + options->settings[HL_SETTING_INTERVAL].number,
        .start_at_ns = options->settings[HL_SETTING_DELAY].number
                           ? origin_ns + options->settings[HL_SETTING_DELAY].number
                           : UINT64_MAX,
        .stop_at_ns = runs_at_once && options->settings[HL_SETTING_DURATION].number
                          ? origin_ns + options->settings[HL_SETTING_DURATION].number
                          : UINT64_MAX};
    supervisor->rounds = (struct rounds){
        .control = control,
        .sealer = supervisor->sealer,
        .period_ns = MAX(options->settings[HL_SETTING_INTERVAL].number, LEAST_ROUND_NS)};
    return supervisor;
}

void supervisor_finish(struct supervisor *supervisor, const struct exit_record *exit)
{
    if (exit)
        vec_push(&supervisor->samples, (struct record){.tag = HL_RECORD_EXIT, .exit = *exit});
    else
        rounds_visit_all(&supervisor->rounds, &supervisor->samples);
    note_tick(supervisor, clock_monotonic_ns());
    write_samples(supervisor);
    watcher_stop(supervisor->watcher);
    compressor_stop(supervisor->compressor);
    /* Processes that outlive the program keep their own time from here on. */
    supervisor_free_ticker(supervisor->control);
    if (supervisor->sealer)
        seal_ended_images(supervisor->sealer, &(struct error){""});
    sealer_close(supervisor->sealer);
    rounds_free(&supervisor->rounds);
    vec_free(&supervisor->samples);
    free(supervisor);
}

static struct exit_record exit_of(pid_t child, int status, const struct rusage *usage)
{
    struct timeval cpu;
    timeradd(&usage->ru_utime, &usage->ru_stime, &cpu);
    return (struct exit_record){clock_monotonic_ns(), (uint32_t)child, (uint32_t)status,
                                (uint64_t)cpu.tv_sec * SECOND_NS + (uint64_t)cpu.tv_usec * 1000,
                                proc_own_pid_namespace()};
}

int supervise(pid_t child, struct control *control, struct kept_files *kept,
              const struct recording_options *options)
{
    struct supervisor *supervisor = control ? supervisor_start(control, kept, options) : NULL;
    sigset_t signals = handled_signals();
    struct rusage usage = {0};
    int status = 0;
    while (wait4(child, &status, WNOHANG, &usage) == 0) {
        uint64_t wake_ns = supervisor ? supervisor_attend(supervisor) : UINT64_MAX,
                 now_ns = clock_monotonic_ns();
        uint64_t sleep_ns = wake_ns > now_ns ? MIN(wake_ns - now_ns, SECOND_NS) : 0;
        struct timespec sleep = {(time_t)(sleep_ns / SECOND_NS), (long)(sleep_ns % SECOND_NS)};
        siginfo_t signal;
        if (sigtimedwait(&signals, &signal, &sleep) > 0)
            pass_on(child, &signal);
    }
    struct exit_record exit = exit_of(child, status, &usage);
    if (supervisor)
        supervisor_finish(supervisor, &exit);
    return status;
}
