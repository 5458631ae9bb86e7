/* What /proc says of this process and others. It may belong to an outer PID namespace, in which
 * case a process's entry there is not its pid. */
#ifndef BASE_PROC_H
#define BASE_PROC_H

#include "base/vec.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A process as it knows itself. */
struct process_id {
    uint64_t pid_namespace; /* its inode; 0 if unknown */
    uint32_t pid;
    uint64_t started_by_ns; /* since boot: one that started later is another process */
};

/* Where it is seen from here. */
struct process_place {
    uint32_t entry; /* in /proc */
    uint32_t pid;   /* for system calls */
    char folder[48];
    char status[8192];
};

enum process_search { PROCESS_FOUND, PROCESS_GONE, PROCESS_OUT_OF_SIGHT };

/* Tries `place->entry` first, unless that is 0: for another namespace it saves a search. */
enum process_search proc_find(const struct process_id *id, struct process_place *place);
/* For a place that was found. A first thread that has ended shows no memory, so this sets `folder`
 * and `status` to those of one that has not. Null if there is none. */
const char *proc_living_folder(struct process_place *place);
/* The number after a label such as "\nThreads:". False if the status has no such line. */
bool proc_status_number(const char *status, const char *label, uint64_t *value);
/* Reads a small file as a string, which is empty on failure. */
bool proc_read(char *text, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* A thread of the process at this entry. */
struct thread_place {
    uint32_t entry, pid, own_pid; /* the last is as it knows itself */
    bool has_ended;
};
typedef VEC(struct thread_place) thread_places;
/* With `only_one`, it stops at the first that has not ended. */
thread_places proc_threads(uint32_t entry, bool only_one);
/* A number from its `stat`, by its place in proc(5); 0 if unknown. */
uint64_t proc_stat_number(const char *folder, int field);
/* 0 if unknown. */
uint64_t proc_own_pid_namespace(void);
uint64_t proc_pid_namespace(uint32_t entry);
/* The pid that a process or thread with this status knows itself by. */
uint32_t proc_innermost_pid(const char *status);
/* Whether entries are our own pids. */
bool proc_is_ours(void);

#endif
