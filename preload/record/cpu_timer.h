/* With --cpu-method timer: a timer on each thread's CPU clock, whose signal hands `record` a copy
 * of the thread's stack. Without it, none of this does anything. */
#ifndef RECORD_CPU_TIMER_H
#define RECORD_CPU_TIMER_H

#include "unwind/bounds.h"

struct cpu_timer {
    int id;
    bool is_running;
    struct stack_bounds bounds; /* its own, since the signal may interrupt a walk */
};

void cpu_timer_start_image(void);
/* For the calling thread. */
void cpu_timer_start(struct cpu_timer *timer, struct stack_bounds bounds, uint64_t random);
/* Any thread. */
void cpu_timer_stop(struct cpu_timer *timer);

#endif
