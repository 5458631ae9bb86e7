#include "render/signals.h"

static void render_signal(const struct output *out, const struct signal *signal)
{
    output_heading(out, "%s: %s, %s confidence (pid %u)", signal->id,
                   signal_label_name(signal->label), signal_confidence_name(signal->confidence),
                   signal->pid);
    output_item(out, STYLE_PLAIN, "%s", signal->summary);
    output_item(out, STYLE_PLAIN, "%s", signal->action);
    if (!signal->sites.count)
        return;
    if (out->markdown)
        output_newline(out);
    struct table table = {0};
    table_column(&table, COLUMN_NUMBER,
                 signal->rss_growth_bytes > 0 ? "growth" : metric_table[signal->site_metric].label);
    table_column(&table, COLUMN_NUMBER, "share");
    table_column(&table, COLUMN_NAME, "site");
    table_column(&table, COLUMN_PLACE, "where");
    vec_each (site, &signal->sites) {
        table_value(&table, metric_table[signal->site_metric].unit, site->value);
        table_value(&table, UNIT_PERCENT, site->share_pct);
        table_cell(&table, "%s", site->name);
        table_cell(&table, "%s", site->location);
    }
    table_print(&table, out);
}

void render_evaluation(const struct output *out, const struct evaluation *evaluation)
{
    size_t count = evaluation->signals.count;
    if (count)
        output_line(out, STYLE_BOLD, "%zu signal%s", count, count == 1 ? "" : "s");
    else
        output_line(out, STYLE_BOLD, "No signals%s",
                    evaluation->limitations.count ? ", within these limitations:" : "");
    vec_each (limitation, &evaluation->limitations)
        output_item(out, STYLE_WARNING, "%s", *limitation);
    vec_each (signal, &evaluation->signals)
        render_signal(out, signal);
}

static json_t *signal_json(const struct signal *signal)
{
    json_t *evidence = json_object(), *sites = json_array();
    for (size_t i = 0; i < SIGNAL_MAX_NUMBERS && signal->numbers[i].key; i++)
        json_object_set_new(evidence, signal->numbers[i].key,
                            json_figure(signal->numbers[i].value));
    vec_each (site, &signal->sites)
        json_array_append_new(sites, json_pack("{so ss so so so}", "name", json_text(site->name),
                                               "metric", metric_table[site->metric].key, "location",
                                               json_text(site->location), "value",
                                               json_figure(site->value), "share_pct",
                                               json_figure(site->share_pct)));
    return json_pack("{ss ss ss sI so so so ss? ss ss so}", "id", signal->id, "label",
                     signal_label_name(signal->label), "confidence",
                     signal_confidence_name(signal->confidence), "pid", (json_int_t)signal->pid,
                     "command", json_text(signal->command), "summary", json_text(signal->summary),
                     "evidence", evidence, "part", signal->part, "action", signal->action,
                     "site_metric", metric_table[signal->site_metric].key, "sites", sites);
}

json_t *evaluation_json(const struct evaluation *evaluation)
{
    json_t *signals = json_array();
    vec_each (signal, &evaluation->signals)
        json_array_append_new(signals, signal_json(signal));
    return json_pack("{si so so}", "schema", JSON_SCHEMA, "signals", signals, "limitations",
                     json_texts(evaluation->limitations.items, evaluation->limitations.count));
}
