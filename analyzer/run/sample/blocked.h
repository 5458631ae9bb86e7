/* Looks at every thread through /proc, and samples those that are blocked. No thread is stopped. */
#ifndef RUN_SAMPLE_BLOCKED_H
#define RUN_SAMPLE_BLOCKED_H

#include "run/sample/stacks.h"

struct round {
    uint64_t number;
    uint64_t ns;        /* that each of its samples stands for */
    uint64_t run_ns;    /* for how long equal samples may be gathered into one record */
    bool counts_kernel; /* nothing else samples time in the kernel, so take the kernel's count */
};

/* Returns how many threads there were. */
size_t blocked_sample_all(struct sample_maker *maker, const struct round *round);

/* For a process that was running already: what its threads have used so far is not to count. */
void blocked_pass_over_past(struct sample_maker *maker, struct task_process *process);

#endif
