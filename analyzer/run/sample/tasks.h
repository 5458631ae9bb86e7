/* The processes and threads that are sampled. Their ids are those of our PID namespace, and an
 * `own` one is as they know themselves. */
#ifndef RUN_SAMPLE_TASKS_H
#define RUN_SAMPLE_TASKS_H

#include "base/id_map.h"
#include "run/control.h"
#include "run/sample/address_space.h"
#include "run/sample/image_view.h"

struct task_thread {
    uint32_t tid, own_tid;
    uint32_t id;    /* in the log, once it has a sample */
    uint64_t round; /* the last in which it was listed */
    /* Blocked samples that are not yet written, and how often it had been scheduled by then. */
    struct stack_sample_record run;
    uint64_t run_turns;
    uint64_t kernel_ticks, kernel_read_ns;
    UT_hash_handle hh;
};

struct task_process {
    uint32_t pid, own_pid;
    uint64_t pid_namespace;
    uint64_t began_ns; /* its fork or last exec, if perf has told of that */
    char name[16];
    bool was_gone;
    struct address_space space;
    struct image_view image;
    struct id_map python_frames;
    uint32_t perf_map; /* its module in the log */
    struct task_thread *threads;
    UT_hash_handle hh;
};

struct tasks {
    const struct control *control;
    struct code_files files;
    struct task_process *processes;
    uint64_t arrivals_seen[HL_ARRIVAL_SLOTS];
    uint32_t serials_seen;
};

/* These two add what they do not find. */
struct task_process *tasks_process(struct tasks *tasks, uint32_t pid);
struct task_thread *tasks_thread(struct task_process *process, uint32_t tid);
/* Null if that thread is gone, or its image unknown. */
struct task_thread *tasks_thread_of_image(struct tasks *tasks, uint32_t serial, uint32_t own_pid,
                                          uint32_t own_tid, struct task_process **process);

void tasks_note_fork(struct tasks *tasks, uint32_t parent, uint32_t child, uint64_t time_ns);
void tasks_note_exec(struct tasks *tasks, uint32_t pid, const char *name, uint64_t time_ns);
/* Learns of the recorders that have started. */
void tasks_take_arrivals(struct tasks *tasks);

/* Fills in the thread. */
void tasks_write_sample(struct tasks *tasks, struct task_process *process,
                        struct task_thread *thread, struct stack_sample_record sample);
/* Writes the thread's blocked samples, if it has any. */
void tasks_end_run(struct tasks *tasks, struct task_process *process, struct task_thread *thread);
void tasks_remove_thread(struct tasks *tasks, struct task_process *process,
                         struct task_thread *thread);
/* Removes the processes that were already gone at the last call: their samples have been read. */
void tasks_remove_ended(struct tasks *tasks);
void tasks_remove_all(struct tasks *tasks);

#endif
