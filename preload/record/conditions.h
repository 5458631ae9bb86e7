/* A condition wait gives up its mutex and idles until it is signalled. The time for which others
 * then hold the mutex is a wait for that lock. */
#ifndef RECORD_CONDITIONS_H
#define RECORD_CONDITIONS_H

#include "record/waits.h"

struct condition_wait {
    struct wait idle;
    struct hl_hold given_up; /* its weight is 0 if that hold was not on record */
};

/* False if it goes unrecorded. */
bool condition_wait_begin(struct condition_wait *wait, const void *condition, const void *mutex,
                          hook_frame frame);
/* `passed_deadline` is null unless it timed out. */
void condition_wait_end(struct condition_wait *wait, bool woken,
                        const struct timespec *passed_deadline, hook_frame frame);
/* Before the real call. */
void condition_signal(const void *condition, bool wakes_all, hook_frame frame);

#endif
