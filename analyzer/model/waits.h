/* Decides what each wait that the recorder saw only as blocking was: a wait for a lock, idling, or
 * neither for sure. The rest of the model gets plain counters. */
#ifndef MODEL_WAITS_H
#define MODEL_WAITS_H

#include "model/image_stacks.h"
#include "model/scope.h"

enum { WAITS_MOST_COUNTERS = 2 };

/* For one image. It borrows all three. */
struct wait_judge *wait_judge_create(const struct scope *scope, const struct surveyed_image *image,
                                     const struct image_stacks *stacks);
void wait_judge_free(struct wait_judge *judge);

/* Returns how many counters take this one's place. Those of a lock keep HL_KEY_WAIT_ONLY; for the
 * others, see counter_is_other_wait. */
size_t wait_judge_counter(struct wait_judge *judge, const struct hl_counter *counter,
                          struct hl_counter out[WAITS_MOST_COUNTERS]);
/* False if it was not for a lock. It may change the lock. */
bool wait_judge_long_wait(struct wait_judge *judge, struct long_wait_record *wait);

/* Like scope_lock, but it also knows the ids that the judge has given out. */
struct scoped_name wait_judge_lock(const struct wait_judge *judge, uint32_t image_lock);

static inline bool counter_needs_judging(const struct hl_counter *counter)
{
    return hl_key_kind(counter->key) > HL_COUNTER_OUTER_LOCK && counter->key & HL_KEY_WAIT_ONLY;
}

#endif
