/* A profile's cells, locks and long waits, and how far its figures can be trusted. */
#include "dashboard/page_parts.h"

#include <heaplock/format/wait_bucket.h>
#include <math.h>

enum { CELLS_PER_NODE = 2, LEAST_OWNERS = 16 };

/* The longest wait goes on a cell's first bucket only. */
static size_t add_waits(json_t *waits, size_t row, size_t cell,
                        const struct wait_histogram *histogram)
{
    columns_set(waits, "max_ns", row, (double)histogram->max_ns);
    vec_each (wait, &histogram->buckets) {
        columns_set(waits, "cell", row, (double)cell);
        columns_set(waits, "middle_ns", row, wait_bucket_middle_ns(wait->bucket));
        columns_set(waits, "count", row++, (double)wait->count);
    }
    return row;
}

static json_t *cells_json(const struct slices *slices, enum slice_cell_kind kind)
{
    json_t *columns = json_object(), *waits = json_object();
    size_t row = 0, wait_row = 0;
    hash_each (cell, slices->cells) {
        if (cell->key.kind != kind)
            continue;
        columns_set(columns, "slice", row, cell->key.slice);
        columns_set(columns, "stack", row, cell->key.node);
        columns_set(columns, "lock", row, cell->key.lock);
        columns_set(columns, "holder", row, cell->key.holder);
        columns_set(columns, "owner", row, cell->key.owner);
        columns_set(columns, "segment", row, cell->key.segment);
        columns_set_sums(columns, row, cell->tally.sums);
        if (cell->tally.waits)
            wait_row = add_waits(waits, wait_row, row, cell->tally.waits);
        row++;
    }
    return json_pack("{sI so so}", "count", (json_int_t)row, "columns", columns, "waits", waits);
}

static json_t *reported_json(const struct profile *profile)
{
    json_t *totals = json_object(), *locks = json_object();
    columns_set_metrics(totals, 0, profile, &profile->totals);
    for (size_t id = 0; id < profile->locks.count; id++)
        columns_set_metrics(locks, id, profile, &profile->locks.items[id].tally);
    return json_pack("{so so}", "totals", totals, "locks", locks);
}

static json_t *unmeasured_json(const struct profile *profile, const struct lock *lock)
{
    json_t *keys = json_array();
    for (int metric = 0; metric < METRIC_COUNT && lock_kind_is_wait_only(lock->kind); metric++)
        if (isnan(lock_metric_value(profile, lock, metric)))
            json_array_append_new(keys, json_string(metric_table[metric].key));
    return keys;
}

static json_t *locks_json(const struct profile *profile)
{
    json_t *locks = json_array();
    vec_each (lock, &profile->locks)
        json_array_append_new(locks, json_pack("{so so so ss sb so}", "name", json_text(lock->name),
                                               "label", json_text(lock->short_name ?: lock->name),
                                               "origin", json_text(lock->origin), "kind",
                                               lock_kind_name(lock->kind), "uncontended_seen",
                                               lock_is_seen_uncontended(lock), "unmeasured",
                                               unmeasured_json(profile, lock)));
    return locks;
}

static json_t *long_waits_json(const struct sliced_run *run, const uint32_t *node_map)
{
    json_t *columns = json_object();
    for (size_t row = 0; row < run->waits.count; row++) {
        const struct long_wait *wait = &run->waits.items[row];
        columns_set(columns, "start_ns", row, (double)wait->start_ns);
        columns_set(columns, "duration_ns", row, (double)wait->duration_ns);
        columns_set(columns, "owner", row, wait->owner);
        columns_set(columns, "segment", row, wait->segment);
        columns_set(columns, "stack", row, node_map[wait->node]);
        columns_set(columns, "lock", row, wait->lock);
        columns_set(columns, "holder_owner", row, wait->holder_owner);
        columns_set(columns, "holder", row, node_map[wait->holder_node]);
    }
    return json_pack("{sI sI so}", "count", (json_int_t)run->waits.count, "seen",
                     (json_int_t)run->wait_count, "columns", columns);
}

static json_t *segments_json(const struct sliced_run *run)
{
    json_t *paths = json_array();
    vec_each (path, &run->segments)
        json_array_append_new(paths, json_pack("{sI so}", "parent", (json_int_t)path->parent,
                                               "name", json_text(path->name ?: "")));
    return paths;
}

/* By node. Allocated. */
static bool *needed_nodes(const struct sliced_run *run)
{
    bool *needed = xcalloc(run->profile->nodes.count, sizeof *needed);
    hash_each (cell, run->slices.cells)
        needed[cell->key.node] = needed[cell->key.holder] = true;
    vec_each (wait, &run->waits)
        needed[wait->node] = needed[wait->holder_node] = true;
    return needed;
}

/* Adds the edges, and the cells of each kind. */
static void add_slices(json_t *object, const struct slices *slices)
{
    static const char *const kinds[CELL_KINDS] = {"events",       "outer_locks", "blocked_by",
                                                  "earlier_heap", "heap_shifts", "exited_heap"};
    json_t *edges = json_array();
    vec_each (edge, &slices->edges)
        json_array_append_new(edges, json_figure((double)edge->time_ns));
    json_object_set_new(object, "edges_ns", edges);
    for (enum slice_cell_kind kind = 0; kind < CELL_KINDS; kind++)
        json_object_set_new(object, kinds[kind], cells_json(slices, kind));
}

static void add_quality(json_t *object, const struct profile *profile)
{
    json_t *unmeasured = json_array(), *estimated = json_array(), *bounds = json_array();
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        if (isnan(metric_value(profile, &profile->totals, metric)))
            json_array_append_new(unmeasured, json_string(metric_table[metric].key));
        else if (metric_is_estimate(profile, metric))
            json_array_append_new(estimated, json_string(metric_table[metric].key));
        if (metric_is_upper_bound(&profile->totals, metric))
            json_array_append_new(bounds, json_string(metric_table[metric].key));
    }
    json_object_set_new(object, "unmeasured", unmeasured);
    json_object_set_new(object, "estimated", estimated);
    json_object_set_new(object, "upper_bounds", bounds);
}

json_t *page_profile_json(const struct sliced_run *run, size_t max_nodes, bool has_source)
{
    const struct profile *profile = run->profile;
    bool *needed = needed_nodes(run);
    struct pruned_tree tree = pruned_tree_build(profile, needed, max_nodes);
    struct slices mapped = slices_map_nodes(&run->slices, tree.node_map);
    slices_shrink(&mapped, max_nodes * CELLS_PER_NODE, LEAST_OWNERS);

    const struct profile_capture *capture = &profile->captures.items[0];
    json_t *object = json_document(profile);
    json_object_update_new(object, json_pack("{so so so so so so so so}", "name",
                                             json_text(path_base_name(capture->path)), "command",
                                             json_text(capture->command ?: ""), "selection",
                                             json_text(profile->selection), "all_bytes",
                                             json_figure((double)profile->all_bytes), "locks",
                                             locks_json(profile), "reported",
                                             reported_json(profile), "segments", segments_json(run),
                                             "long_waits", long_waits_json(run, tree.node_map)));
    page_add_code(object, profile, &tree, max_nodes, has_source);
    page_add_owners(object, profile, &mapped.owners);
    add_slices(object, &mapped);
    add_quality(object, profile);

    slices_free(&mapped);
    pruned_tree_free(&tree);
    free(needed);
    return object;
}
