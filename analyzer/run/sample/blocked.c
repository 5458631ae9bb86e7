#include "run/sample/blocked.h"

#include "base/clock.h"
#include "base/proc.h"
#include "run/sample/blocking_call.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KERNEL_COUNT_EVERY_NS (50 * MILLISECOND_NS)

enum { COPY_BYTES = 8 << 10, STAT_KERNEL_TICKS = 15 };

static const char *const system_call_names[] = {
#include "system_call_names.h"
};

/* Anyone may read this much. */
static bool is_asleep(const char *folder)
{
    char line[128];
    proc_read(line, sizeof line, "%s/stat", folder);
    const char *end_of_name = strrchr(line, ')');
    return end_of_name && end_of_name[1] && strchr("SDTt", end_of_name[2]);
}

/* Rises whenever a thread gets a CPU. 0 if the kernel keeps no count. */
static uint64_t turns_on_cpu(const char *folder)
{
    char line[96];
    proc_read(line, sizeof line, "%s/schedstat", folder);
    const char *last = strrchr(line, ' ');
    return last ? strtoull(last, NULL, 10) : 0;
}

static uint32_t name_call(struct sample_log *log, long number)
{
    char other[32];
    snprintf(other, sizeof other, "system call %ld", number);
    const char *name =
        (size_t)number < COUNT_OF(system_call_names) ? system_call_names[number] : NULL;
    return sample_log_name(log, number < 0 ? "page fault or stop" : name ?: other);
}

/* pthread_join waits for the kernel to clear a word that holds the other thread's id. */
static bool is_unhooked_futex(const struct sample_maker *maker, const struct blocking_call *call)
{
    if (call->number != SYS_futex || maker->glance.state.wait_serial % 2)
        return false;
    if (call->arguments[1] & FUTEX_PRIVATE_FLAG)
        return true;
    hash_each (thread, maker->process->threads)
        if (thread->own_tid == (uint32_t)call->arguments[2])
            return false;
    return true;
}

/* False if the thread woke meanwhile: the copy may then be of two stacks. */
static bool describe(struct sample_maker *maker, const struct blocking_call *call,
                     struct stack_sample_record *sample)
{
    uint8_t copy[COPY_BYTES];
    struct snapshot snapshot = {.time_ns = clock_monotonic_ns(),
                                .registers.pc = call->pc,
                                .is_in_system_call = call->number >= 0,
                                .stack = copy,
                                .stack_bytes =
                                    live_memory_read(&maker->memory, call->sp, copy, sizeof copy)};
    if (!blocking_call_goes_on(maker->memory.folder, call))
        return false;
    registers_set(&snapshot.registers, MACHINE_SP, call->sp);
    *sample = sample_maker_describe(maker, &snapshot, true);
    sample->system_call = name_call(maker->tasks.files.log, call->number);
    if (is_unhooked_futex(maker, call))
        sample->flags |= HL_STACK_UNHOOKED_FUTEX;
    return true;
}

static bool are_alike(const struct stack_sample_record *a, const struct stack_sample_record *b)
{
    return a->node == b->node && a->flags == b->flags && a->segment == b->segment &&
           a->system_call == b->system_call;
}

static void add_to_run(struct sample_maker *maker, struct task_thread *thread,
                       struct stack_sample_record sample, const struct round *round)
{
    struct stack_sample_record *run = &thread->run;
    uint64_t now_ns = clock_monotonic_ns();
    if (!are_alike(run, &sample) || run->count == HL_MAX_STACK_SAMPLES ||
        now_ns - run->time_ns > round->run_ns)
        tasks_end_run(&maker->tasks, maker->process, thread);
    if (!run->count) {
        *run = sample;
        run->time_ns = now_ns;
        run->count = 0;
        run->total_ns = 0;
    }
    run->count++;
    run->span_ns = now_ns - run->time_ns;
    run->total_ns += round->ns;
}

static void count_kernel_time(struct sample_maker *maker, struct task_thread *thread,
                              const char *folder, bool is_wanted)
{
    uint64_t now_ns = clock_monotonic_ns(), ticks = proc_stat_number(folder, STAT_KERNEL_TICKS);
    uint64_t more = MIN(ticks - MIN(ticks, thread->kernel_ticks), HL_MAX_STACK_SAMPLES);
    uint64_t ns = more * (SECOND_NS / (uint64_t)sysconf(_SC_CLK_TCK));
    uint64_t since_ns = thread->kernel_read_ns ?: now_ns - ns;
    if (more && is_wanted)
        tasks_write_sample(
            &maker->tasks, maker->process, thread,
            (struct stack_sample_record){.node = sample_maker_lone_node(maker, HL_FRAME_KERNEL),
                                         .flags = HL_STACK_LACKS_SEGMENT,
                                         .time_ns = since_ns,
                                         .span_ns = now_ns - since_ns,
                                         .count = (uint32_t)more,
                                         .total_ns = ns});
    thread->kernel_ticks += more;
    thread->kernel_read_ns = now_ns;
}

/* Whether the thread was blocked is settled by the first look, so that brief waits get their share
 * even when there is no time to take their stacks. */
static void sample_thread(struct sample_maker *maker, struct task_process *process,
                          struct task_thread *thread, const struct round *round, bool is_wanted)
{
    char folder[48];
    snprintf(folder, sizeof folder, "/proc/%u/task/%u", process->pid, thread->tid);
    uint64_t turns = is_wanted ? turns_on_cpu(folder) : 0;
    if (turns && turns == thread->run_turns) {
        add_to_run(maker, thread, thread->run, round);
        return;
    }
    struct blocking_call call;
    enum thread_state state =
        is_wanted ? blocking_call_read(folder, &call) : THREAD_RUNS_OR_IS_GONE;
    struct stack_sample_record sample = {.flags = HL_STACK_BLOCKED};
    thread->run_turns = 0;
    if (state == THREAD_IS_BLOCKED && sample_maker_begin(maker, process, thread)) {
        if (describe(maker, &call, &sample))
            thread->run_turns = turns;
        else
            sample = (struct stack_sample_record){
                .node = sample_maker_lone_node(maker, HL_FRAME_UNSAMPLED),
                .flags = HL_STACK_BLOCKED,
                .system_call = name_call(maker->tasks.files.log, call.number)};
        sample_maker_end(maker);
        add_to_run(maker, thread, sample, round);
    } else if (state == THREAD_IS_HIDDEN && is_asleep(folder)) {
        sample.node = sample_maker_lone_node(maker, HL_FRAME_UNSAMPLED);
        add_to_run(maker, thread, sample, round);
    } else {
        tasks_end_run(&maker->tasks, process, thread);
    }
    if (round->counts_kernel &&
        (thread->run_turns ||
         clock_monotonic_ns() - thread->kernel_read_ns > KERNEL_COUNT_EVERY_NS))
        count_kernel_time(maker, thread, folder, is_wanted);
}

static void list_threads(struct task_process *process, uint64_t round)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/task", process->pid);
    DIR *listing = opendir(path);
    for (const struct dirent *entry = NULL; listing && (entry = readdir(listing));)
        if (*entry->d_name != '.')
            tasks_thread(process, (uint32_t)strtoul(entry->d_name, NULL, 10))->round = round;
    if (listing)
        closedir(listing);
}

void blocked_pass_over_past(struct sample_maker *maker, struct task_process *process)
{
    list_threads(process, 0);
    hash_each (thread, process->threads) {
        char folder[48];
        snprintf(folder, sizeof folder, "/proc/%u/task/%u", process->pid, thread->tid);
        count_kernel_time(maker, thread, folder, false);
    }
}

size_t blocked_sample_all(struct sample_maker *maker, const struct round *round)
{
    size_t count = 0;
    hash_each (process, maker->tasks.processes) {
        bool is_wanted = sample_maker_begin(maker, process, &(struct task_thread){0});
        sample_maker_end(maker);
        list_threads(process, round->number);
        for (struct task_thread *thread = process->threads, *next = NULL; thread;
             thread = next, count++) {
            next = thread->hh.next;
            if (thread->round == round->number)
                sample_thread(maker, process, thread, round, is_wanted);
            else
                tasks_remove_thread(&maker->tasks, process, thread);
        }
    }
    return count;
}
