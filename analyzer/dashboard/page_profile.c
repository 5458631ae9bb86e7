/* A profile as columns of numbers, which take far less room than an object for each row. */
#include "analysis/pruned_tree.h"
#include "dashboard/page_parts.h"
#include "render/json.h"

#include <heaplock/format/wait_bucket.h>
#include <math.h>

enum { CELLS_PER_NODE = 2, NODES_PER_FUNCTION = 4 };

/* The functions that the page lists. The last is the pruned frame. */
struct listing {
    VEC(const struct function *) functions;
    uint32_t *ids; /* by the profile's id */
    size_t left_out;
};

/* Zeros are written only when a later row needs them, so an unused column takes no room. */
static void set_figure(json_t *table, const char *key, size_t row, double value)
{
    if (value == 0 || isnan(value))
        return;
    json_t *column = json_object_get(table, key);
    if (!column) {
        column = json_array();
        json_object_set_new(table, key, column);
    }
    json_t *zero = json_integer(0);
    while (json_array_size(column) < row)
        json_array_append(column, zero);
    json_decref(zero);
    json_array_append_new(column, json_figure(value));
}

static void set_metrics(json_t *table, size_t row, const struct profile *profile,
                        const struct tally *tally)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (metric_table[metric].formula != FORMULA_SHARE)
            set_figure(table, metric_table[metric].key, row, metric_value(profile, tally, metric));
}

static struct listing list_functions(const struct profile *profile, const struct pruned_tree *tree,
                                     size_t most_pruned)
{
    static const struct function pruned = {.name = "(pruned)", .module = "", .wrapper = true};
    size_t count = profile->functions.count;
    struct listing listing = {.ids = xcalloc(count, sizeof *listing.ids)};
    bool *in_tree = xcalloc(count, sizeof *in_tree);
    vec_each (node, &tree->nodes)
        if (node->function != PRUNED_FUNCTION)
            in_tree[node->function] = true;

    /* A function with many small stacks can be large in all. */
    double least_weight = count > most_pruned ? tree->cutoff_pct / 100 : 0;
    for (size_t id = 0; id < count; id++) {
        const struct function *function = &profile->functions.items[id];
        if (in_tree[id] || tally_weight(profile, &function->total) > least_weight) {
            listing.ids[id] = (uint32_t)listing.functions.count;
            vec_push(&listing.functions, function);
        } else {
            listing.left_out += !tally_is_empty(&function->total);
        }
    }
    vec_push(&listing.functions, &pruned);
    free(in_tree);
    return listing;
}

static json_t *stacks_json(const struct pruned_tree *tree, const struct listing *listing)
{
    json_t *names = json_array(), *wrappers = json_array();
    for (size_t id = 0; id < listing->functions.count; id++) {
        json_array_append_new(names, json_text(listing->functions.items[id]->name));
        if (listing->functions.items[id]->wrapper)
            json_array_append_new(wrappers, json_integer((json_int_t)id));
    }
    json_t *parents = json_array(), *functions = json_array(), *sites = json_array();
    vec_each (node, &tree->nodes) {
        size_t id = node->function == PRUNED_FUNCTION ? listing->functions.count - 1
                                                      : listing->ids[node->function];
        json_array_append_new(parents, json_integer(node->parent));
        json_array_append_new(functions, json_integer((json_int_t)id));
        json_array_append_new(sites, json_integer(node - tree->nodes.items - node->site));
    }
    return json_pack("{so so so so so}", "names", names, "wrappers", wrappers, "parents", parents,
                     "functions", functions, "site_distances", sites);
}

/* The longest wait goes on a cell's first bucket only. */
static size_t add_waits(json_t *waits, size_t row, size_t cell,
                        const struct wait_histogram *histogram)
{
    set_figure(waits, "max_ns", row, (double)histogram->max_ns);
    vec_each (wait, &histogram->buckets) {
        set_figure(waits, "cell", row, (double)cell);
        set_figure(waits, "middle_ns", row, wait_bucket_middle_ns(wait->bucket));
        set_figure(waits, "count", row++, (double)wait->count);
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
        set_figure(columns, "slice", row, cell->key.slice);
        set_figure(columns, "stack", row, cell->key.node);
        set_figure(columns, "lock", row, cell->key.lock);
        set_figure(columns, "holder", row, cell->key.holder);
        for (const struct metric_info *info = metric_table; info < metric_table + METRIC_COUNT;
             info++)
            if (info == &metric_table[info->base])
                set_figure(columns, info->key, row, (double)cell->tally.sums[info->sum]);
        if (cell->tally.waits)
            wait_row = add_waits(waits, wait_row, row, cell->tally.waits);
        row++;
    }
    return json_pack("{sI so so}", "count", (json_int_t)row, "columns", columns, "waits", waits);
}

static json_t *reported_json(const struct profile *profile, const struct listing *listing)
{
    json_t *totals = json_object(), *total = json_object(), *self = json_object();
    json_t *locks = json_object();
    set_metrics(totals, 0, profile, &profile->totals);
    for (size_t id = 0; id < listing->functions.count; id++) {
        set_metrics(total, id, profile, &listing->functions.items[id]->total);
        set_metrics(self, id, profile, &listing->functions.items[id]->self);
    }
    for (size_t id = 0; id < profile->locks.count; id++)
        set_metrics(locks, id, profile, &profile->locks.items[id].tally);
    return json_pack("{so so so so}", "totals", totals, "functions", total, "sites", self, "locks",
                     locks);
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
        json_array_append_new(locks,
                              json_pack("{so so ss sb so}", "name", json_text(lock->name), "origin",
                                        json_text(lock->origin), "kind", lock_kind_name(lock->kind),
                                        "uncontended_seen", lock_is_seen_uncontended(lock),
                                        "unmeasured", unmeasured_json(profile, lock)));
    return locks;
}

static json_t *pruning_json(const struct profile *profile, const struct pruned_tree *tree,
                            const struct listing *listing)
{
    if (!tree->pruned_count)
        return json_null();
    return json_pack("{sI sI sf sI so}", "nodes", (json_int_t)tree->full_count, "pruned",
                     (json_int_t)tree->pruned_count, "cutoff_pct", tree->cutoff_pct, "functions",
                     (json_int_t)listing->left_out, "touched",
                     json_add_metrics(json_object(), profile, &tree->touched));
}

/* Adds the edges, and the cells of each kind. */
static void add_slices(json_t *object, const struct slices *slices)
{
    json_t *edges = json_array();
    vec_each (edge, &slices->edges)
        json_array_append_new(edges, json_figure((double)edge->time_ns));
    json_object_set_new(object, "edges_ns", edges);
    json_object_set_new(object, "events", cells_json(slices, CELL_EVENTS));
    json_object_set_new(object, "outer_locks", cells_json(slices, CELL_OUTER_LOCK));
    json_object_set_new(object, "blocked_by", cells_json(slices, CELL_BLOCKED_BY));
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

json_t *page_profile_json(const struct profile *profile, const struct slices *slices,
                          size_t max_nodes)
{
    struct pruned_tree tree = pruned_tree_build(profile, max_nodes);
    struct listing listing = list_functions(profile, &tree, max_nodes / NODES_PER_FUNCTION);
    struct slices mapped = slices_map_nodes(slices, tree.node_map);
    slices_shrink(&mapped, max_nodes * CELLS_PER_NODE);

    const struct profile_capture *capture = &profile->captures.items[0];
    json_t *object = json_document(profile);
    json_object_update_new(
        object,
        json_pack(
            "{so so so so so so so so so}", "name", json_text(path_base_name(capture->path)),
            "command", json_text(capture->command ?: ""), "selection",
            json_text(profile->selection), "all_bytes", json_figure((double)profile->all_bytes),
            "totals", json_add_metrics(json_object(), profile, &profile->totals), "stacks",
            stacks_json(&tree, &listing), "locks", locks_json(profile), "reported",
            reported_json(profile, &listing), "pruning", pruning_json(profile, &tree, &listing)));
    add_slices(object, &mapped);
    add_quality(object, profile);

    slices_free(&mapped);
    vec_free(&listing.functions);
    free(listing.ids);
    pruned_tree_free(&tree);
    return object;
}
