#include "render/samples.h"

#include "analysis/hot_spots.h"
#include "analysis/rank.h"

#include <math.h>

#define WHOLE_PCT 95.0

enum { FOLDED_SYSTEM_CALLS = 3, MOST_JSON_HOT_SPOTS = 50 };

static ranking rank_system_calls(const struct profile *profile)
{
    ranking calls = {0};
    vec_each (call, &profile->system_calls)
        ranking_add(&calls, profile, METRIC_BLOCKED_NS,
                    (struct ranked){.name = call->name, .tally = &call->tally}, true);
    return calls;
}

static void print_part(const struct output *out, const char **separator, const char *name,
                       double part, double whole)
{
    if (!(part > 0))
        return;
    output_text(out, STYLE_PLAIN, "%s%s %s", *separator, name,
                format_percent(100 * part / whole).text);
    *separator = ", ";
}

static void print_cpu(const struct output *out, const struct profile *profile,
                      const struct tally *tally)
{
    const struct sample_facts *facts = &profile->samples;
    double cpu_ns = metric_value(profile, tally, METRIC_CPU_NS);
    output_text(out, STYLE_BOLD, "%s",
                format_metric_with_error(profile, tally, METRIC_CPU_NS).text);
    if (cpu_ns < (double)facts->all_ns[false])
        output_text(out, STYLE_PLAIN, ", %s of all",
                    format_percent(100 * cpu_ns / (double)facts->all_ns[false]).text);
    const char *separator = ": ";
    print_part(out, &separator, "allocator", metric_value(profile, tally, METRIC_ALLOC_CPU_NS),
               cpu_ns);
    print_part(out, &separator, "kernel", metric_value(profile, tally, METRIC_KERNEL_CPU_NS),
               cpu_ns);
    if (tally == &profile->totals && facts->own_ns[false] && cpu_ns >= (double)facts->all_ns[false])
        output_text(out, STYLE_DIM, "; apart from heaplock's own ~%s",
                    format_ns((double)facts->own_ns[false]).text);
}

static void print_blocked(const struct output *out, const struct profile *profile,
                          const struct tally *tally)
{
    output_text(out, STYLE_PLAIN, "blocked %s",
                format_metric_with_error(profile, tally, METRIC_BLOCKED_NS).text);
    ranking calls = tally == &profile->totals ? rank_system_calls(profile) : (ranking){0};
    ranking_finish(&calls, FOLDED_SYSTEM_CALLS);
    const char *separator = ": ";
    vec_each (call, &calls)
        print_part(out, &separator, call->name, call->value,
                   metric_value(profile, tally, METRIC_BLOCKED_NS));
    vec_free(&calls);
}

void render_sample_totals(const struct output *out, const struct profile *profile,
                          const struct tally *tally)
{
    if (!profile->samples.period_ns)
        return;
    render_line_title(out, "CPU");
    print_cpu(out, profile, tally);
    if (tally->sums[SUM_BLOCKED_NS]) {
        render_next_line(out, "");
        print_blocked(out, profile, tally);
    }
    output_newline(out);
}

static void add_nearest_code(struct table *table, const struct profile *profile, uint32_t function,
                             enum metric by)
{
    struct nearest_code nearest = hot_spot_nearest_code(profile, function, by);
    table_cell(table, "%s",
               nearest.function == function ? "" : profile->functions.items[nearest.function].name);
    table_cell(table, "%s",
               nearest.share_pct < WHOLE_PCT ? format_percent(nearest.share_pct).text : "");
    char *place = location_text(profile, &profile->locations.items[nearest.location]);
    table_cell(table, "%s", place);
    table_style(table, STYLE_DIM);
    free(place);
}

bool render_hot_spots(const struct output *out, const struct profile *profile, enum metric by,
                      size_t top)
{
    ranking spots = rank_functions(profile, by, false);
    size_t all = ranking_finish(&spots, top);
    if (all)
        output_heading(out, "Hot spots by %s (%zu of %zu)", metric_table[by].label, spots.count,
                       all);
    struct table table = {0};
    table_metric_column(&table, by);
    table_column(&table, COLUMN_NUMBER, "share");
    table_column(&table, COLUMN_NAME, "function");
    table_column(&table, COLUMN_NAME, "nearest code");
    table_column(&table, COLUMN_NUMBER, "part")->spareness = 1;
    table_column(&table, COLUMN_PLACE, "where");
    vec_each (spot, &spots) {
        table_cell(&table, "%s", format_metric_with_error(profile, spot->tally, by).text);
        table_value(&table, UNIT_PERCENT,
                    metric_share_pct(profile, spot->tally, &profile->totals, by));
        table_cell(&table, "%s", spot->name);
        add_nearest_code(&table, profile, spot->id, by);
    }
    table_print(&table, out);
    vec_free(&spots);
    return all;
}

void render_system_calls(const struct output *out, const struct profile *profile, size_t top)
{
    ranking calls = rank_system_calls(profile);
    size_t all = ranking_finish(&calls, top);
    if (all)
        output_heading(out, "System calls by blocked (%zu of %zu)", calls.count, all);
    struct table table = {0};
    table_metric_column(&table, METRIC_BLOCKED_NS);
    table_column(&table, COLUMN_NUMBER, "share");
    table_column(&table, COLUMN_TEXT, "system call");
    vec_each (call, &calls) {
        table_cell(&table, "%s",
                   format_metric_with_error(profile, call->tally, METRIC_BLOCKED_NS).text);
        table_value(&table, UNIT_PERCENT,
                    metric_share_pct(profile, call->tally, &profile->totals, METRIC_BLOCKED_NS));
        table_cell(&table, "%s", call->name);
    }
    table_print(&table, out);
    vec_free(&calls);
}

static json_t *row_json(const struct profile *profile, const struct ranked *row, enum metric metric)
{
    return json_pack("{so so so}", "name", json_text(row->name), metric_table[metric].key,
                     json_figure(row->value), "error_ns",
                     json_figure(metric_error(profile, row->tally, metric)));
}

static json_t *hot_spots_json(const struct profile *profile, size_t top)
{
    json_t *list = json_array();
    ranking spots = rank_functions(profile, METRIC_CPU_NS, false);
    ranking_finish(&spots, top == SIZE_MAX ? MOST_JSON_HOT_SPOTS : top);
    vec_each (spot, &spots) {
        struct nearest_code nearest = hot_spot_nearest_code(profile, spot->id, METRIC_CPU_NS);
        json_t *row = row_json(profile, spot, METRIC_CPU_NS);
        json_object_set_new(row, "site",
                            json_text(profile->functions.items[nearest.function].name));
        json_object_set_new(row, "site_share_pct", json_figure(nearest.share_pct));
        json_array_append_new(list, row);
    }
    vec_free(&spots);
    return list;
}

static json_t *figure_if_measured(const struct profile *profile, enum metric metric, uint64_t ns)
{
    return json_figure(profile->unmeasured[metric] ? NAN : (double)ns);
}

json_t *samples_json(const struct profile *profile, size_t top)
{
    const struct sample_facts *facts = &profile->samples;
    if (!facts->period_ns)
        return json_null();
    json_t *list = json_array();
    ranking calls = rank_system_calls(profile);
    ranking_finish(&calls, top);
    vec_each (call, &calls)
        json_array_append_new(list, row_json(profile, call, METRIC_BLOCKED_NS));
    vec_free(&calls);
    return json_pack("{so sb so so so so}", "period_ns", json_figure((double)facts->period_ns),
                     "kernel_stacks", facts->has_kernel_stacks, "own_cpu_ns",
                     figure_if_measured(profile, METRIC_CPU_NS, facts->own_ns[false]),
                     "own_blocked_ns",
                     figure_if_measured(profile, METRIC_BLOCKED_NS, facts->own_ns[true]),
                     "hot_spots", hot_spots_json(profile, top), "system_calls", list);
}
