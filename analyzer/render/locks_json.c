#include "render/locks.h"

static void add_lock_metrics(json_t *row, const struct profile *profile, const struct lock *lock)
{
    json_add_metrics(row, profile, &lock->tally);
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        json_t *figure = json_figure(lock_metric_value(profile, lock, metric));
        if (json_is_null(figure))
            json_object_del(json_object_get(row, "errors"), metric_table[metric].key);
        json_object_set_new(row, metric_table[metric].key, figure);
    }
}

static json_t *parts_json(const struct profile *profile, const struct breakdown *parts,
                          const enum metric *metrics, size_t metric_count, size_t top)
{
    ranking rows = breakdown_rank(parts, profile, metrics[0], top);
    json_t *list = json_array();
    vec_each (row, &rows) {
        json_t *object = json_pack("{so}", "name", json_text(row->name));
        for (size_t i = 0; i < metric_count; i++)
            json_object_set_new(object, metric_table[metrics[i]].key,
                                json_figure(metric_value(profile, row->tally, metrics[i])));
        json_object_set_new(object, "stack", json_stack(profile, parts->parts.items[row->id].node));
        json_array_append_new(list, object);
    }
    vec_free(&rows);
    return list;
}

#define PARTS_JSON(parts, ...)                                                                     \
    parts_json(profile, parts, (enum metric[]){__VA_ARGS__},                                       \
               COUNT_OF(((enum metric[]){__VA_ARGS__})), top)

static json_t *pairs_json(const struct profile *profile, const struct lock_breakdown *breakdown,
                          size_t top)
{
    json_t *list = json_array();
    for (size_t i = 0; i < breakdown->pairs.count && i < top; i++) {
        const struct blame *pair = &breakdown->pairs.items[i];
        json_array_append_new(
            list, json_pack("{so so so}", "waiter",
                            json_text(profile->functions.items[pair->waiter].name), "holder",
                            json_text(profile->functions.items[pair->holder].name), "wait_ns",
                            json_figure((double)pair->wait_ns)));
    }
    return list;
}

static json_t *side_json(const struct profile *profile, const struct tally *tally)
{
    static const enum metric metrics[] = {
        METRIC_ACQUISITIONS, METRIC_CONTENDED,   METRIC_WAIT_NS,     METRIC_WAIT_P50_NS,
        METRIC_WAIT_P95_NS,  METRIC_WAIT_P99_NS, METRIC_WAIT_MAX_NS, METRIC_HOLD_NS,
        METRIC_FAILED_TRIES, METRIC_TIMEOUTS};
    json_t *object = json_object();
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        json_object_set_new(object, metric_table[metrics[i]].key,
                            json_figure(metric_value(profile, tally, metrics[i])));
    return object;
}

json_t *locks_json(const struct profile *profile, enum metric by, size_t top)
{
    ranking locks = rank_locks(profile, by);
    struct lock_breakdown *stories = lock_stories(profile);
    json_t *list = json_array();
    for (size_t i = 0; i < locks.count && i < top; i++) {
        const struct lock *lock = &profile->locks.items[locks.items[i].id];
        const struct lock_breakdown *breakdown = &stories[locks.items[i].id];
        json_t *row = json_pack("{so ss ss}", "name", json_text(lock->name), "type",
                                lock_kind_name(lock->kind), "origin", lock->origin);
        json_object_set_new(row, "uncontended_seen", json_boolean(lock_is_seen_uncontended(lock)));
        add_lock_metrics(row, profile, lock);
        json_object_update_new(
            row,
            json_pack("{so so so so so so so so}", "wait_histogram",
                      json_wait_histogram(profile, &lock->tally), "waiters",
                      PARTS_JSON(&breakdown->waiters, METRIC_WAIT_NS, METRIC_CONTENDED), "holders",
                      PARTS_JSON(&breakdown->holders, METRIC_CAUSED_WAIT_NS), "uncharged_wait_ns",
                      json_figure((double)breakdown->uncharged_ns), "pairs",
                      pairs_json(profile, breakdown, top), "users",
                      PARTS_JSON(&breakdown->users, METRIC_ACQUISITIONS, METRIC_HOLD_NS),
                      "allocators",
                      PARTS_JSON(&breakdown->allocators, METRIC_LOCKED_ALLOCS, METRIC_LOCKED_BYTES),
                      "origin_stack", json_stack(profile, lock->origin_node)));
        if (lock->kind == HL_LOCK_RWLOCK) {
            json_object_set_new(row, "read", side_json(profile, &lock->read_side));
            json_object_set_new(row, "write", side_json(profile, &lock->write_side));
        }
        json_array_append_new(list, row);
    }
    lock_stories_free(stories, profile);
    vec_free(&locks);
    return list;
}

static json_t *other_wait_json(const struct profile *profile, const struct lock *lock,
                               const struct lock_breakdown *breakdown, size_t top)
{
    static const struct {
        const char *key;
        unsigned percent;
    } ranks[] = {{"p50_ns", 50}, {"p95_ns", 95}, {"p99_ns", 99}, {"max_ns", 100}};
    const struct tally *waits = &lock->other_waits;
    json_t *row = json_pack("{so ss so so so so}", "name", json_text(lock->name), "type",
                            lock_kind_name(lock->kind), "other_wait_ns",
                            json_figure((double)waits->sums[SUM_WAIT_NS]), "waits",
                            json_figure((double)waits->sums[SUM_CONTENDED]), "waiters",
                            PARTS_JSON(&breakdown->other_waiters, METRIC_OTHER_WAIT_NS), "wakers",
                            PARTS_JSON(&breakdown->wakers, METRIC_OTHER_WAIT_NS));
    for (size_t i = 0; i < COUNT_OF(ranks); i++)
        json_object_set_new(
            row, ranks[i].key,
            json_figure(tally_wait_percentile_ns(waits, ranks[i].percent, SUM_CONTENDED)));
    return row;
}

json_t *other_waits_json(const struct profile *profile, size_t top)
{
    if (profile->unmeasured[METRIC_OTHER_WAIT_NS])
        return json_null();
    ranking locks = rank_locks(profile, METRIC_OTHER_WAIT_NS);
    struct lock_breakdown *stories = lock_stories(profile);
    json_t *list = json_array();
    for (size_t i = 0; i < locks.count && i < top && locks.items[i].value > 0; i++) {
        uint32_t id = locks.items[i].id;
        json_array_append_new(
            list, other_wait_json(profile, &profile->locks.items[id], &stories[id], top));
    }
    lock_stories_free(stories, profile);
    vec_free(&locks);
    return list;
}
