/* A walk up a sampled stack, as the steps of unwinding share it. */
#ifndef RUN_SAMPLE_WALK_H
#define RUN_SAMPLE_WALK_H

#include "run/sample/address_space.h"

struct walk {
    const struct snapshot *snapshot;
    struct address_space *space;
    struct live_memory *memory;
    bool may_leave_copy; /* what lies past it is unlikely to have changed since */

    struct registers registers; /* of the frame that it has reached */
    bool is_sp_guessed;         /* it is then only a lower bound */
    bool has_left_copy, has_missed_code;
};

static inline bool walk_word(struct walk *walk, uint64_t address, uint64_t *word)
{
    if (snapshot_word(walk->snapshot, address, word))
        return true;
    walk->has_left_copy = true;
    return walk->may_leave_copy && live_memory_word(walk->memory, address, word);
}

#endif
