#include "analysis/lock_breakdown.h"

#include "base/id_map.h"

static uint32_t site_function(const struct profile *profile, uint32_t node)
{
    return node_function_id(profile, node_site(profile, node));
}

static void add_if_any(struct breakdown *breakdown, const struct profile *profile,
                       const struct lock_use *use, enum tally_sum sum)
{
    if (use->tally.sums[sum])
        breakdown_add(breakdown, site_function(profile, use->node), use->node,
                      (double)use->tally.sums[sum], &use->tally);
}

static void add_pairs(struct lock_breakdown *stories, const struct profile *profile)
{
    struct id_map function_pairs = {0}, slots = {0};
    vec_each (pair, &profile->lock_pairs) {
        struct lock_breakdown *breakdown = &stories[pair->lock];
        struct blame blame = {site_function(profile, pair->waiter_node),
                              site_function(profile, pair->holder_node), 0};
        breakdown_add(&breakdown->holders, blame.holder, pair->holder_node, (double)pair->wait_ns,
                      &(struct tally){.sums[SUM_CAUSED_WAIT_NS] = (int64_t)pair->wait_ns});
        uint32_t both = id_map_intern(&function_pairs, id_pair(blame.waiter, blame.holder),
                                      (uint32_t)function_pairs.count + 1);
        uint32_t slot =
            id_map_intern(&slots, id_pair(pair->lock, both), (uint32_t)breakdown->pairs.count + 1);
        if (slot > breakdown->pairs.count)
            vec_push(&breakdown->pairs, blame);
        breakdown->pairs.items[slot - 1].wait_ns += pair->wait_ns;
        breakdown->uncharged_ns -=
            pair->wait_ns < breakdown->uncharged_ns ? pair->wait_ns : breakdown->uncharged_ns;
    }
    id_map_free(&function_pairs);
    id_map_free(&slots);
}

static int compare_blame(const void *left, const void *right)
{
    const struct blame *a = left, *b = right;
    return (a->wait_ns < b->wait_ns) - (a->wait_ns > b->wait_ns);
}

struct lock_breakdown *lock_stories(const struct profile *profile)
{
    struct lock_breakdown *stories = xcalloc(profile->locks.count, sizeof *stories);
    vec_each (use, &profile->lock_uses) {
        struct lock_breakdown *breakdown = &stories[use->lock];
        add_if_any(&breakdown->waiters, profile, use, SUM_WAIT_NS);
        add_if_any(&breakdown->users, profile, use, SUM_ACQUISITIONS);
        add_if_any(&breakdown->allocators, profile, use, SUM_LOCKED_ALLOCS);
        add_if_any(&breakdown->other_waiters, profile, use, SUM_OTHER_WAIT_NS);
        breakdown->uncharged_ns += (uint64_t)use->tally.sums[SUM_WAIT_NS];
    }
    add_pairs(stories, profile);
    vec_each (pair, &profile->waker_pairs)
        breakdown_add(&stories[pair->lock].wakers, site_function(profile, pair->holder_node),
                      pair->holder_node, (double)pair->wait_ns,
                      &(struct tally){.sums[SUM_OTHER_WAIT_NS] = (int64_t)pair->wait_ns});
    for (size_t i = 0; i < profile->locks.count; i++)
        vec_sort(&stories[i].pairs, compare_blame);
    return stories;
}

void lock_stories_free(struct lock_breakdown *stories, const struct profile *profile)
{
    for (struct lock_breakdown *breakdown = stories; breakdown < stories + profile->locks.count;
         breakdown++) {
        breakdown_free(&breakdown->waiters);
        breakdown_free(&breakdown->holders);
        breakdown_free(&breakdown->users);
        breakdown_free(&breakdown->allocators);
        breakdown_free(&breakdown->other_waiters);
        breakdown_free(&breakdown->wakers);
        vec_free(&breakdown->pairs);
    }
    free(stories);
}

static int compare_locks(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    int64_t a_uses = a->tally->sums[SUM_ACQUISITIONS], b_uses = b->tally->sums[SUM_ACQUISITIONS];
    int order = (a->value < b->value) - (a->value > b->value);
    order = order ? order : (a_uses < b_uses) - (a_uses > b_uses);
    return order ? order : strcmp(a->name, b->name);
}

ranking rank_locks(const struct profile *profile, enum metric metric)
{
    ranking list = {0};
    for (uint32_t id = 0; id < profile->locks.count; id++) {
        const struct lock *lock = &profile->locks.items[id];
        const int64_t *sums = lock->tally.sums;
        if (lock_kind_is_wait_only(lock->kind) && !sums[SUM_WAIT_NS] && !sums[SUM_CAUSED_WAIT_NS] &&
            !sums[metric_table[metric].sum])
            continue;
        ranking_add(&list, profile, metric, (struct ranked){id, lock->name, &lock->tally, 0},
                    false);
    }
    vec_sort(&list, compare_locks);
    return list;
}
