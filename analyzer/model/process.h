/* Processes and threads, as a survey finds them and as a profile lists them. */
#ifndef MODEL_PROCESS_H
#define MODEL_PROCESS_H

#include "model/tally.h"
#include "trace/record.h"

#include <heaplock/format/trace.h>

enum process_ending {
    PROCESS_EXITED,
    PROCESS_EXECED,
    PROCESS_KILLED,
    PROCESS_RUNNING,
    PROCESS_UNKNOWN, /* its trace is cut short */
    PROCESS_DETACHED,
};

/* A time in which `record` ended no tick of a process, so its events cannot be placed within it. */
struct stall {
    uint64_t start_ns, end_ns; /* the end is UINT64_MAX if it goes on */
};

/* Where a process's threads spent their lives. The other five add up to the first. */
struct thread_time {
    uint64_t thread_ns, cpu_ns, wait_ns, idle_ns, other_wait_ns, rest_ns;
};

/* One process image: a pid between execs. */
struct process {
    uint32_t capture; /* index in `captures` */
    uint32_t serial, pid, parent_pid;
    uint64_t pid_namespace; /* 0 if unknown */
    /* The same for the images of one process, and for no others in its capture. It is the pid,
     * unless an earlier process had that, here or in another namespace. */
    uint32_t distinct_pid;
    bool selected; /* by --pid. The others are listed, but not read. */
    bool forked, is_attached;
    bool is_unrecorded; /* it loaded no recorder, so there is nothing of it but samples */
    const char *host, *executable;
    const char *name;          /* that it was run as */
    const char *command;       /* arguments joined with spaces */
    uint64_t start_ns, end_ns; /* on the capture's clock */
    uint64_t cpu_ns,
        start_cpu_ns;        /* the clock goes on through an exec, but counts from an attach */
    uint32_t sight;          /* hl_sight bits */
    struct thread_time time; /* whatever the filter */
    uint64_t interval_ns;
    double cpus;                               /* available to it; a quota may leave a fraction */
    uint64_t sample_bytes, lock_sample_period; /* 0 if exact */
    enum process_ending ending;
    int exit_status, signal;         /* -1 and 0 if unknown */
    size_t first_stall, stall_count; /* in the profile's `stalls`, ascending */
    uint64_t peak_rss_bytes;         /* 0 if unknown */
    struct memory_record
        memory; /* its highest RSS that was split; the time is 0 if there is none */
    struct leak_check_record leak_check; /* the last that worked, else the last; likewise */
    bool delay_measured;
    struct hl_delay delay;
    struct tally tally; /* with this process's own peak */
};

static inline bool process_was_searched(const struct process *process)
{
    return process->leak_check.time_ns && process->leak_check.outcome == HL_CHECK_DONE;
}

struct thread {
    uint32_t process, tid;
    const char *name;
    uint64_t start_ns, end_ns;
    struct tally tally;
};

#endif
