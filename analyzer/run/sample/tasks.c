#include "run/sample/tasks.h"

#include "trace/folder.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>

static struct task_process *find_process(const struct tasks *tasks, uint32_t pid)
{
    struct task_process *process = NULL;
    HASH_FIND(hh, tasks->processes, &pid, sizeof pid, process);
    return process;
}

static uint32_t own_id(const struct task_process *process, uint32_t tid)
{
    struct process_place place;
    return process->pid_namespace != proc_own_pid_namespace() && proc_is_ours() &&
                   proc_read(place.status, sizeof place.status, "/proc/%u/task/%u/status",
                             process->pid, tid)
               ? proc_innermost_pid(place.status)
               : tid;
}

struct task_process *tasks_process(struct tasks *tasks, uint32_t pid)
{
    struct task_process *process = find_process(tasks, pid);
    if (process)
        return process;
    process = xcalloc(1, sizeof *process);
    process->pid = pid;
    process->pid_namespace =
        (proc_is_ours() ? proc_pid_namespace(pid) : 0) ?: proc_own_pid_namespace();
    process->own_pid = own_id(process, pid);
    process->space.files = &tasks->files;
    HASH_ADD(hh, tasks->processes, pid, sizeof pid, process);
    return process;
}

struct task_thread *tasks_thread(struct task_process *process, uint32_t tid)
{
    struct task_thread *thread = NULL;
    HASH_FIND(hh, process->threads, &tid, sizeof tid, thread);
    if (thread)
        return thread;
    thread = xcalloc(1, sizeof *thread);
    *thread = (struct task_thread){.tid = tid, .own_tid = own_id(process, tid)};
    HASH_ADD(hh, process->threads, tid, sizeof tid, thread);
    return thread;
}

static struct task_thread *find_by_own_tid(struct task_process *process, uint32_t own_tid)
{
    if (process->pid_namespace == proc_own_pid_namespace())
        return tasks_thread(process, own_tid);
    hash_each (thread, process->threads)
        if (thread->own_tid == own_tid)
            return thread;
    return NULL;
}

static bool has_image(const struct task_process *process, uint32_t own_pid, uint32_t serial)
{
    return process->image.pid == own_pid && process->image.serial == serial;
}

struct task_thread *tasks_thread_of_image(struct tasks *tasks, uint32_t serial, uint32_t own_pid,
                                          uint32_t own_tid, struct task_process **process)
{
    *process = find_process(tasks, own_pid);
    if (!*process || !has_image(*process, own_pid, serial))
        for (*process = tasks->processes; *process && !has_image(*process, own_pid, serial);)
            *process = (*process)->hh.next;
    return *process ? find_by_own_tid(*process, own_tid) : NULL;
}

void tasks_write_sample(struct tasks *tasks, struct task_process *process,
                        struct task_thread *thread, struct stack_sample_record sample)
{
    if (!thread->id)
        thread->id = sample_log_thread(
            tasks->files.log,
            (struct thread_record){.tid = thread->own_tid,
                                   .time_ns = process->began_ns,
                                   .name = text_of(process->name),
                                   .pid = process->own_pid,
                                   .pid_namespace = process->pid_namespace,
                                   .serial = process->began_ns ? 0 : process->image.serial});
    sample.thread = thread->id;
    if (thread->id)
        sample_log_put(tasks->files.log,
                       &(struct record){.tag = HL_RECORD_STACK_SAMPLE, .stack_sample = sample});
}

void tasks_end_run(struct tasks *tasks, struct task_process *process, struct task_thread *thread)
{
    if (thread->run.count)
        tasks_write_sample(tasks, process, thread, thread->run);
    thread->run.count = 0;
}

void tasks_remove_thread(struct tasks *tasks, struct task_process *process,
                         struct task_thread *thread)
{
    tasks_end_run(tasks, process, thread);
    HASH_DEL(process->threads, thread);
    free(thread);
}

/* The kernel's count of the first thread's time goes on through an exec. */
static void forget_program(struct tasks *tasks, struct task_process *process)
{
    hash_each (thread, process->threads) {
        tasks_end_run(tasks, process, thread);
        thread->id = 0;
        thread->run_turns = 0;
    }
    address_space_clear(&process->space);
    id_map_free(&process->python_frames);
    process->perf_map = 0;
}

static void free_process(struct tasks *tasks, struct task_process *process)
{
    forget_program(tasks, process);
    hash_free_all(process->threads, free);
    image_view_free(&process->image);
    free(process);
}

static void remove_process(struct tasks *tasks, struct task_process *process)
{
    HASH_DEL(tasks->processes, process);
    free_process(tasks, process);
}

/* Its recorder may have been heard of first. */
static void forget_ended_image(const struct tasks *tasks, struct task_process *process)
{
    struct image_glance glance;
    image_view_read(&process->image, tasks->control->folder_fd, 0, &glance);
    if (image_glance_has_ended(&glance))
        image_view_free(&process->image);
}

void tasks_note_exec(struct tasks *tasks, uint32_t pid, const char *name, uint64_t time_ns)
{
    struct task_process *process = tasks_process(tasks, pid);
    forget_program(tasks, process);
    forget_ended_image(tasks, process);
    snprintf(process->name, sizeof process->name, "%s", name);
    process->began_ns = time_ns;
    process->space.is_told = true;
    process->was_gone = false;
}

void tasks_note_fork(struct tasks *tasks, uint32_t parent, uint32_t child, uint64_t time_ns)
{
    const struct task_process *from = find_process(tasks, parent);
    struct task_process *process = find_process(tasks, child);
    if (process && process->began_ns)
        remove_process(tasks, process);
    tasks_note_exec(tasks, child, from ? from->name : "", time_ns);
    address_space_copy(&tasks_process(tasks, child)->space,
                       from ? &from->space : &(struct address_space){0});
}

static void take_arrival(struct tasks *tasks, struct image_view image)
{
    struct image_glance glance;
    image_view_read(&image, tasks->control->folder_fd, 0, &glance);
    struct process_id id = live_header_process(&glance.header, image.pid);
    struct process_place place = {.pid = image.pid};
    if (!glance.has_header || !live_header_is_local(&glance.header) ||
        (id.pid_namespace != proc_own_pid_namespace() && proc_find(&id, &place) != PROCESS_FOUND))
        return;
    struct task_process *process = tasks_process(tasks, place.pid);
    if (process->image.pid && process->image.serial >= image.serial)
        return;
    if (!process->began_ns)
        forget_program(tasks, process);
    image_view_free(&process->image);
    process->image = image;
    process->own_pid = image.pid;
    process->pid_namespace = id.pid_namespace;
}

static void take_all_in_folder(struct tasks *tasks)
{
    image_names names = {0};
    folder_list_images(tasks->control->folder_fd, &names);
    vec_each (name, &names)
        if (name->has_live && name->serial >= tasks->serials_seen)
            take_arrival(tasks, (struct image_view){.pid = name->pid, .serial = name->serial});
    vec_free(&names);
}

void tasks_take_arrivals(struct tasks *tasks)
{
    const struct hl_control *page = tasks->control->page;
    uint32_t serials = __atomic_load_n(&page->images, __ATOMIC_ACQUIRE);
    if (serials - tasks->serials_seen >= HL_ARRIVAL_SLOTS)
        take_all_in_folder(tasks);
    tasks->serials_seen = serials;
    for (size_t i = 0; i < HL_ARRIVAL_SLOTS; i++) {
        uint64_t arrival = __atomic_load_n(&page->arrivals[i], __ATOMIC_ACQUIRE);
        if (arrival != tasks->arrivals_seen[i])
            take_arrival(tasks, (struct image_view){.pid = (uint32_t)(arrival >> 32),
                                                    .serial = (uint32_t)arrival});
        tasks->arrivals_seen[i] = arrival;
    }
}

void tasks_remove_ended(struct tasks *tasks)
{
    for (struct task_process *process = tasks->processes, *next = NULL; process; process = next) {
        next = process->hh.next;
        if (process->was_gone)
            remove_process(tasks, process);
        else
            process->was_gone = kill((pid_t)process->pid, 0) != 0 && errno == ESRCH;
    }
}

void tasks_remove_all(struct tasks *tasks)
{
#define FREE_PROCESS(process) free_process(tasks, process)
    hash_free_all(tasks->processes, FREE_PROCESS);
}
