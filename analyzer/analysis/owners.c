#include "analysis/owners.h"

#include <sys/param.h>

static uint32_t intern(struct owners *owners, uint32_t number, struct owner owner)
{
    uint32_t id =
        id_map_intern(&owners->ids, id_pair(owner.pool, number), (uint32_t)owners->all.count);
    if (id == owners->all.count)
        vec_push(&owners->all, owner);
    owners->all.items[id].last = owner.last;
    return id;
}

void owners_catch_up(struct owners *owners, const struct profile *profile)
{
    vec_extend_to(&owners->all, OWNER_POOL + 1);
    for (uint32_t i = (uint32_t)owners->of_images.count; i < profile->processes.count; i++) {
        const struct process *image = &profile->processes.items[i];
        vec_push(&owners->of_images,
                 intern(owners, image->distinct_pid,
                        (struct owner){OWNER_POOL, i, .start_ns = image->start_ns}));
    }
    for (uint32_t i = (uint32_t)owners->of_threads.count; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        vec_push(&owners->of_threads,
                 intern(owners, thread->tid,
                        (struct owner){owners->of_images.items[thread->process], i,
                                       thread->start_ns, .is_thread = true}));
    }
}

uint32_t owners_resolve(const struct owners *owners, uint32_t owner)
{
    const struct owner *own = &owners->all.items[owner];
    return owners->all.items[own->pool].is_pooled ? OWNER_POOL : own->is_pooled ? own->pool : owner;
}

struct candidate {
    double weight;
    uint32_t owner;
};

static int lightest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return (a->weight > b->weight) - (a->weight < b->weight) ?: (int)a->owner - (int)b->owner;
}

/* Pooling a process's only thread would save nothing. */
static bool pool_half(struct owners *owners, const double *weights, size_t least, bool of_threads)
{
    struct member {
        double weight;
        size_t threads;
    } *members = xcalloc(owners->all.count, sizeof *members);
    for (uint32_t id = 1; id < owners->all.count; id++) {
        const struct owner *owner = &owners->all.items[id];
        members[id].weight += weights[id];
        members[owner->pool].weight += weights[id];
        members[owner->pool].threads += weights[id] > 0;
    }
    VEC(struct candidate) candidates = {0};
    for (uint32_t id = 1; id < owners->all.count; id++) {
        const struct owner *owner = &owners->all.items[id];
        if (members[id].weight > 0 && owner->is_thread == of_threads &&
            (!of_threads || members[owner->pool].threads > 1))
            vec_push(&candidates, (struct candidate){members[id].weight, id});
    }
    vec_sort(&candidates, lightest_first);
    size_t count = candidates.count - MIN(candidates.count, MAX(least, candidates.count / 2));
    for (size_t i = 0; i < count; i++)
        owners->all.items[candidates.items[i].owner].is_pooled = true;
    vec_free(&candidates);
    free(members);
    return count;
}

bool owners_pool_lightest(struct owners *owners, const double *weights, size_t least)
{
    return pool_half(owners, weights, least, true) || pool_half(owners, weights, least, false);
}

struct owners owners_copy(const struct owners *owners)
{
    struct owners copy = {0};
    vec_each (owner, &owners->all)
        vec_push(&copy.all, *owner);
    vec_each (owner, &owners->of_images)
        vec_push(&copy.of_images, *owner);
    vec_each (owner, &owners->of_threads)
        vec_push(&copy.of_threads, *owner);
    return copy;
}

void owners_free(struct owners *owners)
{
    vec_free(&owners->all);
    vec_free(&owners->of_images);
    vec_free(&owners->of_threads);
    id_map_free(&owners->ids);
}
