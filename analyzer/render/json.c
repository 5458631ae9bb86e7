#include "render/json.h"

#include <math.h>

json_t *json_figure(double value)
{
    if (!isfinite(value))
        return json_null();
    if (value == floor(value) && fabs(value) < 0x1p63)
        return json_integer((json_int_t)value);
    return json_real(value);
}

static json_t *json_errors(const struct profile *profile, const struct tally *tally)
{
    json_t *errors = json_object();
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (metric_is_estimate(profile, metric))
            json_object_set_new(errors, metric_table[metric].key,
                                json_figure(metric_error(profile, tally, metric)));
    return errors;
}

json_t *json_add_metrics(json_t *object, const struct profile *profile, const struct tally *tally)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        json_object_set_new_nocheck(object, metric_table[metric].key,
                                    json_figure(metric_value(profile, tally, metric)));
    if (profile->sample_bytes || profile->samples.period_ns || profile->has_untimed_holds)
        json_object_set_new(object, "errors", json_errors(profile, tally));
    json_t *bounds = json_array();
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (metric_is_upper_bound(tally, metric))
            json_array_append_new(bounds, json_string(metric_table[metric].key));
    if (json_array_size(bounds))
        json_object_set(object, "upper_bounds", bounds);
    json_decref(bounds);
    return object;
}

json_t *json_drop_samples(json_t *object)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric_table[metric].domain != DOMAIN_SAMPLES)
            continue;
        json_object_set_new(object, metric_table[metric].key, json_null());
        json_object_del(json_object_get(object, "errors"), metric_table[metric].key);
    }
    return object;
}

json_t *json_named_metrics(const char *name, const struct profile *profile,
                           const struct tally *tally)
{
    return json_add_metrics(json_pack("{so}", "name", json_text(name)), profile, tally);
}

json_t *json_document(const struct profile *profile)
{
    json_t *limitations = json_array();
    vec_each (limitation, &profile->limitations)
        json_array_append_new(limitations, json_text(limitation->text));
    return json_pack("{si sb so sb sI}", "schema", JSON_SCHEMA, "complete", profile->complete,
                     "limitations", limitations, "sampled", profile->sample_bytes > 0,
                     "duration_ns", (json_int_t)profile->duration_ns);
}

json_t *json_stack(const struct profile *profile, uint32_t node)
{
    json_t *frames = json_array();
    for (; node; node = node_parent(profile, node)) {
        const struct location *location = node_location(profile, node);
        json_array_append_new(frames,
                              json_pack("{so so so sb}", "name",
                                        json_text(node_function(profile, node)->name), "file",
                                        json_text(location->file), "line",
                                        location->line ? json_integer(location->line) : json_null(),
                                        "inlined", location->inlined));
    }
    return frames;
}

json_t *json_wait_histogram(const struct profile *profile, const struct tally *tally)
{
    uint64_t counts[WAIT_DECADES];
    tally_wait_decades(tally, counts);
    json_t *rows = json_array();
    for (unsigned decade = 0; decade < WAIT_DECADES; decade++) {
        json_int_t end_ns = (json_int_t)wait_decade_end_ns(decade);
        json_array_append_new(
            rows,
            json_pack("{so so}", "below_ns", end_ns ? json_integer(end_ns) : json_null(), "count",
                      json_figure(profile->unresolved ? NAN : (double)counts[decade])));
    }
    return rows;
}

void json_print(json_t *value, FILE *file)
{
    json_dumpf(value, file, JSON_INDENT(1) | JSON_REAL_PRECISION(12));
    fputc('\n', file);
    json_decref(value);
}

json_t *json_texts(char *const *texts, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_text(texts[i]));
    return list;
}
