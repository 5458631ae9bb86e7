#include "render/tree.h"

struct tree_printer {
    const struct profile *profile;
    const call_tree *tree;
    const struct call_tree_options *options;
    struct table table;
};

static void add_row(struct tree_printer *printer, const struct branch *branch, const char *indent,
                    const char *joint)
{
    const struct profile *profile = printer->profile;
    const struct location *location = &profile->locations.items[branch->location];
    enum metric metric = printer->options->metric, base = metric_table[metric].base;
    struct table *table = &printer->table;
    table_metric(table, profile, &branch->total, metric);
    table_value(table, UNIT_PERCENT,
                metric_share_pct(profile, &branch->total, &profile->totals, base));
    bool has_self = !printer->options->reverse && metric_value(profile, &branch->self, base) != 0;
    table_cell(table, "%s", has_self ? format_metric(profile, &branch->self, metric).text : "");
    char *place = location_text(profile, location);
    const char *name = profile->functions.items[branch->function].short_name;
    table_cell(table, "%s%s%s%s%s%s%s", indent, joint, name, location->inlined ? " (inlined)" : "",
               branch->recursive ? " (recursive)" : "", *place ? "  " : "", place);
    free(place);
}

/* An only child is not indented, which keeps long chains of calls on the screen. */
static void add_children(struct tree_printer *printer, const struct branch *branch,
                         const char *indent)
{
    bool is_root = branch == printer->tree->items;
    while (branch->children.count == 1) {
        branch = &printer->tree->items[branch->children.items->id];
        add_row(printer, branch, indent, "");
        is_root = false;
    }
    vec_each (child, &branch->children) {
        bool last = child == &branch->children.items[branch->children.count - 1];
        add_row(printer, &printer->tree->items[child->id], indent,
                is_root ? ""
                : last  ? "└ "
                        : "├ ");
        char *deeper = xasprintf("%s%s", indent, last || is_root ? "  " : "│ ");
        add_children(printer, &printer->tree->items[child->id], deeper);
        free(deeper);
    }
}

void render_tree(const struct output *out, const struct profile *profile, const call_tree *tree,
                 const struct call_tree_options *options)
{
    const char *label = metric_table[options->metric].label;
    render_profile_header(out, profile);
    if (!tree->items->children.count) {
        output_heading(out,
                       profile->unmeasured[options->metric] ? "This selection does not measure %s"
                                                            : "No stack has %s above the cut-off",
                       label);
        return;
    }
    output_heading(out, "%s by %s, without branches under %g%%",
                   options->reverse ? "Back traces (each line is called by the next)" : "Call tree",
                   label, options->cutoff_pct);
    struct tree_printer printer = {profile, tree, options, {{0}, {0}}};
    table_column(&printer.table, COLUMN_NUMBER, "inclusive");
    table_column(&printer.table, COLUMN_NUMBER, "share");
    table_column(&printer.table, COLUMN_NUMBER, "self");
    table_column(&printer.table, COLUMN_NAMES, "function");
    add_children(&printer, tree->items, "");
    table_print(&printer.table, out);
}

static json_t *children_json(const struct profile *profile, const call_tree *tree,
                             const struct branch *parent)
{
    json_t *list = json_array();
    vec_each (child, &parent->children) {
        const struct branch *branch = &tree->items[child->id];
        const struct location *location = &profile->locations.items[branch->location];
        json_t *row = json_named_metrics(child->name, profile, &branch->total);
        json_object_update_new(
            row, json_pack("{so so sb sb so sI so}", "file", json_text(location->file), "line",
                           location->line ? json_integer(location->line) : json_null(), "inlined",
                           location->inlined, "recursive", branch->recursive, "self",
                           json_add_metrics(json_object(), profile, &branch->self), "cut_children",
                           (json_int_t)branch->cut_children, "children",
                           children_json(profile, tree, branch)));
        json_array_append_new(list, row);
    }
    return list;
}

json_t *tree_json(const struct profile *profile, const call_tree *tree,
                  const struct call_tree_options *options)
{
    json_t *object = json_document(profile);
    json_object_update_new(
        object, json_pack("{ss sb so so so}", "by", metric_table[options->metric].key, "reverse",
                          options->reverse, "cutoff_pct", json_figure(options->cutoff_pct),
                          "totals", json_add_metrics(json_object(), profile, &tree->items->total),
                          "children", children_json(profile, tree, tree->items)));
    return object;
}
