/* Whether a process's seccomp filters could kill it for the system calls that attaching makes. */
#ifndef RUN_ATTACH_SECCOMP_H
#define RUN_ATTACH_SECCOMP_H

#include "run/attach/process.h"

#include <linux/filter.h>

/* Before any thread is stopped. False, with the cure, if it has filters that are not to be trusted
 * and cannot be read. Otherwise `*must_read` is whether they have to be. */
bool seccomp_may_stop(const struct running_process *process, bool *must_read, struct error *error);
/* Reads those of a thread that is stopped. */
bool seccomp_may_call(uint32_t tid, struct error *error);

/* Whether any arguments make a filter kill, trap or hand over this call. */
bool filter_may_kill(const struct sock_filter *filter, size_t count, uint32_t call);

#endif
