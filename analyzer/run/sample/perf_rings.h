/* The kernel's samples of a process and its descendants. */
#ifndef RUN_SAMPLE_PERF_RINGS_H
#define RUN_SAMPLE_PERF_RINGS_H

#include "run/sample/stacks.h"

/* From its next exec on, unless it `is_running`. Null with errno. `*sees_kernel`: samples fall in
 * system calls and page faults too. */
struct perf_rings *perf_rings_open(pid_t process, bool is_running, uint64_t period_ns,
                                   bool *sees_kernel);
/* Takes null. */
void perf_rings_close(struct perf_rings *rings);

/* Returns early when there is a sample. */
void perf_rings_wait(struct perf_rings *rings, const struct timespec *timeout);
void perf_rings_read(struct perf_rings *rings, struct sample_maker *maker);

#endif
