#include "render/diff.h"

#include <math.h>

json_t *json_add_change(json_t *object, double base, double new)
{
    json_object_set_new(object, "base", json_figure(base));
    json_object_set_new(object, "new", json_figure(new));
    json_object_set_new(object, "change_pct", json_figure(percent_of(new - base, base)));
    return object;
}

json_t *json_interval(struct interval interval, double base)
{
    if (isnan(interval.low))
        return json_null();
    return json_pack("{so so so so}", "low", json_figure(interval.low), "high",
                     json_figure(interval.high), "low_pct",
                     json_figure(percent_of(interval.low, base)), "high_pct",
                     json_figure(percent_of(interval.high, base)));
}

static json_t *callers_json(const struct diff_row *row)
{
    json_t *callers = json_array();
    vec_each (caller, &row->callers) {
        json_t *object = json_pack("{so so so}", "name", json_text(caller->name), "base_share_pct",
                                   json_figure(caller->shares_pct[SIDE_BASE]), "new_share_pct",
                                   json_figure(caller->shares_pct[SIDE_NEW]));
        json_add_change(object, caller->values[SIDE_BASE], caller->values[SIDE_NEW]);
        json_array_append_new(callers, object);
    }
    return callers;
}

static json_t *row_json(const struct diff_row *row)
{
    static const char *const kinds[] = {"function", "lock", "total"};
    json_t *object = json_pack("{so ss ss}", "name", json_text(row->name), "kind", kinds[row->kind],
                               "metric", metric_table[row->metric].key);
    json_add_change(object, row->base, row->new);
    json_object_update_new(
        object, json_pack("{so ss sb sb so}", "interval", json_interval(row->interval, row->base),
                          "verdict", verdict_name(row->verdict), "decides", row->decides, "cause",
                          row->cause, "remark", json_text(row->remark)));
    if (row->cause)
        json_object_set_new(object, "callers", callers_json(row));
    return object;
}

static json_t *side_json(const struct diff *diff, enum side side)
{
    return json_pack("{sI so}", "runs", (json_int_t)diff->runs[side], "duration_ns",
                     json_figure(round(diff->mean_duration_ns[side])));
}

json_t *diff_json(const struct diff *diff, size_t top)
{
    json_t *changes = json_array(), *totals = json_array(), *limitations = json_array();
    for (size_t i = 0; i < diff->rows.count && i < top; i++)
        json_array_append_new(changes, row_json(&diff->rows.items[i]));
    vec_each (metric, &diff->metrics) {
        json_t *total = row_json(diff_total(diff, *metric));
        json_object_set_new(total, "threshold_pct", json_figure(diff_threshold_pct(diff, *metric)));
        json_array_append_new(totals, total);
    }
    if (diff->blind_spot)
        json_array_append_new(limitations, json_text(diff->blind_spot));
    vec_each (text, &diff->limitations)
        json_array_append_new(limitations, json_text(*text));
    return json_pack("{si ss sb sb so sb so sI so so so so}", "schema", JSON_SCHEMA, "verdict",
                     verdict_name(diff->verdict), "complete", diff->complete, "sampled",
                     diff->sampled, "limitations", limitations, "per_second",
                     diff->options.per_second, "test", json_text(diff_test_name(diff)), "tests",
                     (json_int_t)diff->tests, "base", side_json(diff, SIDE_BASE), "new",
                     side_json(diff, SIDE_NEW), "totals", totals, "changes", changes);
}
