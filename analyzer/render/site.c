#include "render/site.h"

#include "base/short_names.h"
#include "render/samples.h"

static double share_of(const struct site_view *view, const struct ranked *row)
{
    return metric_share_pct(view->profile, row->tally, &view->site.tally,
                            metric_table[view->site.metric].base);
}

static void render_parts(const struct output *out, const struct site_view *view,
                         const struct breakdown *parts, const char *title, const char *column,
                         size_t top)
{
    enum metric metric = view->site.metric;
    ranking rows = breakdown_rank(parts, view->profile, metric, SIZE_MAX);
    size_t all = ranking_finish(&rows, top);
    if (all && (all > 1 || strcmp(rows.items->name, view->site.name) != 0)) {
        output_heading(out, "%s by %s (%zu of %zu)", title, metric_table[metric].label, rows.count,
                       all);
        struct table table = {0};
        table_metric_column(&table, metric);
        table_column(&table, COLUMN_NUMBER, "share");
        table_column(&table, COLUMN_NAME, column);
        table_column(&table, COLUMN_PLACE, "where");
        vec_each (row, &rows) {
            table_metric(&table, view->profile, row->tally, metric);
            table_value(&table, UNIT_PERCENT, share_of(view, row));
            table_cell(&table, "%s", row->name);
            table_location(&table, view->profile, parts->parts.items[row->id].node);
        }
        table_print(&table, out);
    }
    vec_free(&rows);
}

void render_site(const struct output *out, const struct site_view *view,
                 const struct site_view *baseline, size_t top)
{
    const struct site *site = &view->site;
    char *name = short_name(site->name);
    output_code(out, STYLE_BOLD, name);
    free(name);
    if (site->functions > 1)
        output_text(out, STYLE_PLAIN, " (%zu functions)", site->functions);
    output_text(out, STYLE_PLAIN, " in ");
    render_profile_header(out, view->profile);
    if (baseline->profile)
        render_against_baseline(out, baseline->profile, &baseline->site.tally, view->profile,
                                &site->tally);
    else
        render_totals(out, view->profile, &site->tally);
    if (!baseline->profile)
        render_sample_totals(out, view->profile, &site->tally);
    if (metric_value(view->profile, &site->tally, METRIC_ACQUISITIONS) > 0) {
        output_heading(out, "Lock waits");
        render_wait_histogram(out, &site->tally);
    }
    bool is_innermost = metric_table[site->metric].is_of_innermost;
    render_parts(out, view, &site->callers, "Top callers", "caller", top);
    render_parts(out, view, &site->sources,
                 is_innermost ? "Hot spots beneath it" : "Sites beneath it",
                 is_innermost ? "function" : "site", top);
    output_heading(out, "Findings");
    vec_each (finding, &site->findings)
        output_item(out, STYLE_PLAIN, "%s", finding->text);
}

json_t *findings_json(const findings *list)
{
    json_t *array = json_array();
    vec_each (finding, list)
        json_array_append_new(
            array, json_pack("{ss so}", "id", finding->id, "text", json_text(finding->text)));
    return array;
}

static json_t *parts_json(const struct site_view *view, const struct breakdown *parts, size_t top)
{
    ranking rows = breakdown_rank(parts, view->profile, view->site.metric, top);
    json_t *list = json_array();
    vec_each (row, &rows)
        json_array_append_new(list, json_pack("{so so so}", "name", json_text(row->name), "value",
                                              json_figure(row->value), "share_pct",
                                              json_figure(share_of(view, row))));
    vec_free(&rows);
    return list;
}

json_t *site_json(const struct site_view *view, const struct site_view *baseline, size_t top)
{
    const struct profile *profile = view->profile;
    const struct site *site = &view->site;
    json_t *object = json_document(profile);
    json_object_set_new(object, "name", json_text(site->name));
    json_add_metrics(object, profile, &site->tally);
    json_object_set_new(object, "cpu_share_pct", json_figure(site_cpu_share_pct(site, profile)));
    json_object_update_new(
        object,
        json_pack(
            "{so so so ss so so so so}", "allocs_per_s",
            json_figure(metric_rate(profile, &site->tally, METRIC_ALLOCS)), "bytes_per_s",
            json_figure(metric_rate(profile, &site->tally, METRIC_BYTES)), "acquisitions_per_s",
            json_figure(metric_rate(profile, &site->tally, METRIC_ACQUISITIONS)), "by",
            metric_table[site->metric].key, "wait_histogram",
            json_wait_histogram(profile, &site->tally), "callers",
            parts_json(view, &site->callers, top), "sites", parts_json(view, &site->sources, top),
            "findings", findings_json(&site->findings)));
    if (baseline && baseline->profile)
        json_object_set_new(object, "baseline", site_json(baseline, NULL, top));
    return object;
}
