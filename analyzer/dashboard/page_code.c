/* A profile's functions, lines and stacks. */
#include "analysis/calls.h"
#include "dashboard/page_parts.h"

enum { NODES_PER_FUNCTION = 4, SOURCE_BYTES_PER_NODE = 20 };

/* The functions that the page lists. The last is the pruned frame. */
struct roster {
    VEC(const struct function *) functions;
    bool *is_listed; /* by the profile's id, as is the next */
    uint32_t *ids;
};

static struct roster list_functions(const struct profile *profile, const struct pruned_tree *tree,
                                    size_t most_pruned)
{
    static const struct function pruned = {"(pruned)", "(pruned)", "", "", .wrapper = true};
    size_t count = profile->functions.count;
    struct roster roster = {.is_listed = xcalloc(count, sizeof(bool)),
                            .ids = xcalloc(count, sizeof(uint32_t))};
    vec_each (node, &tree->nodes)
        if (node->location != PRUNED_LOCATION)
            roster.is_listed[profile->locations.items[node->location].function] = true;

    /* A function with many small stacks can be large in all. */
    double least_weight = count > most_pruned ? tree->cutoff_pct / 100 : 0;
    for (size_t id = 0; id < count; id++) {
        const struct function *function = &profile->functions.items[id];
        roster.is_listed[id] |=
            tally_weight(profile, function_total(profile, function)) > least_weight;
        roster.ids[id] = (uint32_t)roster.functions.count;
        if (roster.is_listed[id])
            vec_push(&roster.functions, function);
    }
    for (size_t id = 0; id < count; id++)
        roster.ids[id] = roster.is_listed[id] ? roster.ids[id] : (uint32_t)roster.functions.count;
    vec_push(&roster.functions, &pruned);
    return roster;
}

static void add_functions(json_t *stacks, json_t *reported, const struct profile *profile,
                          const struct roster *roster)
{
    json_t *names = json_array(), *labels = json_array(), *modules = json_array();
    json_t *wrappers = json_array(), *total = json_object(), *self = json_object();
    for (size_t id = 0; id < roster->functions.count; id++) {
        const struct function *function = roster->functions.items[id];
        bool is_short = !function->short_name || strcmp(function->name, function->short_name) == 0;
        json_array_append_new(names, json_text(function->name));
        json_array_append_new(labels, json_text(is_short ? "" : function->short_name));
        json_array_append_new(modules, json_text(function->unnamed ? "" : function->module_name));
        if (function->wrapper)
            json_array_append_new(wrappers, json_integer((json_int_t)id));
        bool is_pruned = id == roster->functions.count - 1; /* and so not the profile's */
        columns_set_metrics(total, id, profile,
                            is_pruned ? &function->self : function_total(profile, function));
        columns_set_metrics(self, id, profile, &function->self);
    }
    json_object_update_new(stacks, json_pack("{so so so so}", "names", names, "labels", labels,
                                             "modules", modules, "wrappers", wrappers));
    json_object_update_new(reported, json_pack("{so so}", "functions", total, "sites", self));
}

/* From 1. */
static double file_id(json_t *file_ids, const char *path)
{
    if (!json_object_get(file_ids, path))
        json_object_set_new_nocheck(file_ids, path,
                                    json_integer((json_int_t)json_object_size(file_ids) + 1));
    return (double)json_integer_value(json_object_get(file_ids, path));
}

static void add_nodes(json_t *stacks, json_t *file_ids, const struct profile *profile,
                      const struct pruned_tree *tree, const struct roster *roster)
{
    json_t *columns = json_object();
    for (size_t id = 0; id < tree->nodes.count; id++) {
        const struct pruned_node *node = &tree->nodes.items[id];
        const struct location *location =
            node->location == PRUNED_LOCATION ? NULL : &profile->locations.items[node->location];
        columns_set(columns, "parent_distance", id, (double)(id - node->parent));
        columns_set(columns, "site_distance", id, (double)(id - node->site));
        columns_set(columns, "caller_distance", id, node->parent - node->caller);
        columns_set(columns, "function", id,
                    location ? roster->ids[location->function]
                             : (double)roster->functions.count - 1);
        if (location && location->file) {
            columns_set(columns, "file", id, file_id(file_ids, location->file));
            columns_set(columns, "line", id, location->line);
        }
    }
    json_object_update_new(
        stacks, json_pack("{sI so}", "count", (json_int_t)tree->nodes.count, "columns", columns));
}

/* A pruned tree cannot give these. */
static json_t *calls_json(const struct profile *profile, const struct roster *roster)
{
    json_t *columns = json_object();
    function_calls calls = calls_sum(profile, roster->is_listed);
    size_t count = calls.count;
    for (size_t row = 0; row < count; row++) {
        columns_set(columns, "caller", row, roster->ids[calls.items[row].caller]);
        columns_set(columns, "callee", row, roster->ids[calls.items[row].callee]);
        columns_set_sums(columns, row, calls.items[row].sums);
    }
    vec_free(&calls);
    return json_pack("{sI so}", "count", (json_int_t)count, "columns", columns);
}

void page_add_code(json_t *object, const struct profile *profile, const struct pruned_tree *tree,
                   size_t max_nodes, bool has_source)
{
    struct roster roster = list_functions(profile, tree, max_nodes / NODES_PER_FUNCTION);
    json_t *stacks = json_object(), *file_ids = json_object();
    add_functions(stacks, json_object_get(object, "reported"), profile, &roster);
    add_nodes(stacks, file_ids, profile, tree, &roster);
    json_t *pruning =
        tree->pruned_count
            ? json_pack("{sI sI sf so}", "nodes", (json_int_t)profile->nodes.count - 1, "pruned",
                        (json_int_t)tree->pruned_count, "cutoff_pct", tree->cutoff_pct, "calls",
                        calls_json(profile, &roster))
            : json_null();
    json_object_update_new(
        object, json_pack("{so so so}", "stacks", stacks, "pruning", pruning, "sources",
                          page_sources_json(profile, tree, file_ids,
                                            has_source ? max_nodes * SOURCE_BYTES_PER_NODE : 0)));
    json_decref(file_ids);
    vec_free(&roster.functions);
    free(roster.is_listed);
    free(roster.ids);
}
