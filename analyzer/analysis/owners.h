/* Whose events a figure counts. An owner is a thread or, once there are too many to keep apart, the
 * pool of a process's smaller threads, or the pool of the smaller processes. A process here is all
 * the images of one pid, and a thread lasts through an exec. */
#ifndef ANALYSIS_OWNERS_H
#define ANALYSIS_OWNERS_H

#include "base/id_map.h"
#include "model/profile.h"

enum { OWNER_POOL };

struct owner {
    uint32_t pool; /* the owner that it may be merged into: a thread's process, else OWNER_POOL */
    uint32_t last; /* index in the profile of a thread's last part, or of a process's last image */
    uint64_t start_ns; /* on the capture's clock */
    bool is_thread, is_pooled;
};

struct owners {
    VEC(struct owner) all;               /* a process comes before its threads */
    VEC(uint32_t) of_images, of_threads; /* by the profile's indexes */
    struct id_map ids;
};

/* Takes in the processes and threads that the profile has gained. */
void owners_catch_up(struct owners *owners, const struct profile *profile);
/* The owner itself, or the pool that stands for it. */
uint32_t owners_resolve(const struct owners *owners, uint32_t owner);
/* Pools the lighter half of the threads, or else of the processes, and keeps at least `least` of
 * either. `weights` is by owner, and 0 for one that has no events. False if none is left to pool.
 */
bool owners_pool_lightest(struct owners *owners, const double *weights, size_t least);
/* It cannot catch up. */
struct owners owners_copy(const struct owners *owners);
void owners_free(struct owners *owners);

#endif
