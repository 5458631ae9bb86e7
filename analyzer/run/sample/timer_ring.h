/* The samples that threads take of themselves with --cpu-method timer. */
#ifndef RUN_SAMPLE_TIMER_RING_H
#define RUN_SAMPLE_TIMER_RING_H

#include "run/sample/stacks.h"

/* For the recorders that start from now on. Null with errno. */
struct hl_cpu_ring *timer_ring_open(struct hl_control *control, uint64_t period_ns);
/* Takes null. */
void timer_ring_close(struct hl_cpu_ring *ring, struct hl_control *control);

/* Returns early when there is a sample. */
void timer_ring_wait(struct hl_cpu_ring *ring, const struct timespec *timeout);
void timer_ring_read(struct hl_cpu_ring *ring, struct sample_maker *maker);

#endif
