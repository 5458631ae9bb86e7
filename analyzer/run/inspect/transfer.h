/* A stop makes a call such as a large write return with part of its work done. Here the thread is
 * made to do the rest, before the program sees the result. */
#ifndef RUN_INSPECT_TRANSFER_H
#define RUN_INSPECT_TRANSFER_H

#include "run/inspect/cpu.h"
#include "run/inspect/subject.h"

#include <sys/types.h>

struct transfer;

/* Whether a thread is asleep in a call that a stop would cut short. */
bool transfer_is_blocked(const struct subject *subject, const struct thread_place *thread);

/* Null unless the registers are those of a thread whose call was cut short. Allocated. */
struct transfer *transfer_find_cut(const struct subject *subject, pid_t pid,
                                   const struct cpu_state *state);
/* Lets the stopped thread begin on the rest. */
void transfer_resume(struct transfer *transfer);
/* Never blocks. True once the thread is gone, or is stopped again with the whole result. `signal`
 * is then the one that it was about to take, or 0. */
bool transfer_has_ended(struct transfer *transfer, int *signal);

#endif
