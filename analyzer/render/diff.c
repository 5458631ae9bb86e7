#include "render/diff.h"

#include "base/short_names.h"

#include <math.h>

enum { CALLERS_SHOWN = 3, CALLER_WIDTH = 40, UNPROVEN_SHOWN = 5 };

typedef bool row_test(const struct diff_row *row);

struct short_text format_change_pct(double amount, double base)
{
    struct short_text text = {UNMEASURED_TEXT};
    double percent = percent_of(amount, base);
    if (isnan(amount))
        return text;
    if (isnan(percent))
        return (struct short_text){"new"};
    if (fabs(percent) < 1000)
        return format_change(UNIT_PERCENT, percent);
    snprintf(text.text, sizeof text.text, percent < 1e7 ? "%+.0f%%" : "%+.0e%%", percent);
    return text;
}

struct short_text format_interval(struct interval interval, enum unit unit, double base)
{
    struct short_text text = {""};
    if (isnan(interval.low))
        return text;
    if (interval.low == interval.high)
        return (struct short_text){"exact"};
    struct short_text low = format_change(unit, interval.low),
                      high = format_change(unit, interval.high);
    if (base != 0 && unit != UNIT_PERCENT) {
        low = format_change_pct(interval.low, base);
        high = format_change_pct(interval.high, base);
    }
    snprintf(text.text, sizeof text.text, "%.20s to %.20s", low.text, high.text);
    return text;
}

void table_change_columns(struct table *table)
{
    table_column(table, COLUMN_NUMBER, "base")->spareness = 1;
    table_column(table, COLUMN_NUMBER, "new");
    table_column(table, COLUMN_NUMBER, "change")->spareness = 3;
    table_column(table, COLUMN_NUMBER, "%");
}

void table_change(struct table *table, enum unit unit, double base, double new, const char *suffix)
{
    table_cell(table, "%s%s", format_value(unit, base).text, isnan(base) ? "" : suffix);
    table_cell(table, "%s%s", format_value(unit, new).text, isnan(new) ? "" : suffix);
    table_cell(table, "%s%s", format_change(unit, new - base).text,
               isnan(new - base) ? "" : suffix);
    table_cell(table, "%s", unit == UNIT_PERCENT ? "" : format_change_pct(new - base, base).text);
}

static enum style verdict_style(enum verdict verdict)
{
    static const enum style styles[] = {STYLE_BAD, STYLE_GOOD, STYLE_WARNING, STYLE_PLAIN};
    return styles[verdict];
}

static void add_figure_columns(struct table *table)
{
    table_column(table, COLUMN_TEXT, "metric");
    table_change_columns(table);
    table_column(table, COLUMN_NUMBER, "interval")->spareness = 2;
    table_column(table, COLUMN_SENTENCE, "verdict");
}

static bool is_under_threshold(const struct diff_row *row)
{
    return row->verdict == VERDICT_UNCHANGED && !row->remark && !row->noticeable &&
           row->new != row->base;
}

static void add_figure_cells(struct table *table, const struct diff *diff,
                             const struct diff_row *row)
{
    const struct metric_info *info = &metric_table[row->metric];
    table_cell(table, "%s", info->label);
    table_change(table, info->unit, row->base, row->new,
                 diff_is_rate(diff, row->metric) ? "/s" : "");
    table_cell(table, "%s", format_interval(row->interval, info->unit, row->base).text);
    table_cell(table, "%s%s%s",
               is_under_threshold(row) ? "under the threshold" : verdict_name(row->verdict),
               row->remark ? ": " : "", row->remark ? row->remark : "");
    table_style(table, row->remark ? STYLE_DIM : verdict_style(row->verdict));
}

/* Null unless the callers' shares moved: a lone caller has 100% on both sides. */
static char *describe_callers(const struct diff_row *row)
{
    const struct metric_info *info = &metric_table[row->metric];
    char *text = NULL;
    size_t shown = 0;
    text_list full_names = {0};
    vec_each (caller, &row->callers)
        vec_push(&full_names, caller->name);
    char **names = short_names(full_names.items, full_names.count, CALLER_WIDTH, SHORTEN_SCOPES);
    vec_each (caller, &row->callers) {
        const double *shares = caller->shares_pct;
        if (shown == CALLERS_SHOWN || fabs(shares[SIDE_NEW] - shares[SIDE_BASE]) < 0.05)
            continue;
        const char *name = names[caller - row->callers.items];
        double change = caller->values[SIDE_NEW] - caller->values[SIDE_BASE];
        text_append(&text, "%s %s %s (%s → %s)", shown++ ? "," : "from", name,
                    format_change(info->unit, change).text, format_percent(shares[SIDE_BASE]).text,
                    format_percent(shares[SIDE_NEW]).text);
    }
    short_names_free(names, full_names.count);
    vec_free(&full_names);
    return text;
}

/* Adds, in the order of the metrics, the chosen rows of the subject that `first` is about. */
static void add_subject_rows(struct table *table, const struct diff *diff,
                             const struct diff_row *first, row_test *chosen)
{
    const struct diff_row *by_metric[METRIC_COUNT] = {0};
    vec_each (row, &diff->rows)
        if (row->subject == first->subject && chosen(row))
            by_metric[row->metric] = row;
    bool named = false, has_callers = false;
    vec_each (metric, &diff->metrics) {
        const struct diff_row *row = by_metric[*metric];
        if (!row)
            continue;
        table_cell(table, "%s%s", !named && row->kind == SUBJECT_LOCK ? "lock " : "",
                   named ? "" : row->name);
        add_figure_cells(table, diff, row);
        char *callers = has_callers ? NULL : describe_callers(row);
        if (callers)
            table_note(table, "%s", callers);
        named = true;
        has_callers |= callers != NULL;
        free(callers);
    }
}

static void render_subjects(const struct output *out, const struct diff *diff, const char *title,
                            row_test *chosen, size_t top)
{
    struct table table = {0};
    VEC(bool) listed = {0};
    size_t subjects = 0;
    vec_each (row, &diff->rows) {
        vec_extend_to(&listed, row->subject + 1);
        if (!chosen(row) || listed.items[row->subject])
            continue;
        listed.items[row->subject] = true;
        if (subjects == 0) {
            table_column(&table, COLUMN_NAME, "where");
            add_figure_columns(&table);
        }
        if (subjects++ < top)
            add_subject_rows(&table, diff, row, chosen);
    }
    vec_free(&listed);
    if (subjects == 0)
        return;
    output_heading(out, "%s", title);
    table_print(&table, out);
    if (subjects > top)
        output_line(out, STYLE_DIM, "  and %zu more; --top 0 shows all", subjects - top);
}

static bool is_origin(const struct diff_row *row)
{
    return row->cause || row->kind == SUBJECT_LOCK;
}

static bool is_proven(const struct diff_row *row)
{
    return is_origin(row) && verdict_is_change(row->verdict);
}

static bool is_unproven(const struct diff_row *row)
{
    return is_origin(row) && row->noticeable && !verdict_is_change(row->verdict);
}

static void render_totals(const struct output *out, const struct diff *diff)
{
    struct table table = {0};
    add_figure_columns(&table);
    vec_each (metric, &diff->metrics) {
        const struct diff_row *row = diff_total(diff, *metric);
        bool trivial = (row->base == 0 && row->new == 0 && metric_table[*metric].timing) ||
                       (*metric == METRIC_ALLOC_SHARE_PCT && row->base == row->new);
        if (!trivial || diff->options.one_metric)
            add_figure_cells(&table, diff, row);
    }
    output_heading(out, "Totals");
    table_print(&table, out);
}

static void explain_unchanged(const struct output *out, const struct diff *diff)
{
    const struct diff_row *moved = NULL, *largest = NULL;
    vec_each (row, &diff->rows) {
        if (!moved && row->cause && row->remark && row->verdict == VERDICT_UNCHANGED && !row->base)
            moved = row;
        if (row->kind == SUBJECT_TOTAL && is_under_threshold(row) &&
            !metric_table[row->metric].timing &&
            (!largest || fabs(percent_of(row->new - row->base, row->base)) >
                             fabs(percent_of(largest->new - largest->base, largest->base))))
            largest = row;
    }
    if (largest)
        output_text(
            out, STYLE_PLAIN, ": what moved is under the threshold, most of all %s %s (%s)",
            metric_table[largest->metric].label,
            format_change(metric_table[largest->metric].unit, largest->new - largest->base).text,
            format_change_pct(largest->new - largest->base, largest->base).text);
    if (!moved)
        return;
    char *name = short_name(moved->name);
    output_text(out, STYLE_PLAIN, "; work only moved, as to ");
    output_code(out, STYLE_PLAIN, name);
    free(name);
}

/* Only a total that doubled: timings wander too much for less to be worth a place in the verdict.
 */
static void mention_unproven_rise(const struct output *out, const struct diff *diff)
{
    vec_each (row, &diff->rows) {
        const struct metric_info *info = &metric_table[row->metric];
        if (row->kind != SUBJECT_TOTAL || row->verdict != VERDICT_INCONCLUSIVE ||
            !row->noticeable || !(row->new >= 2 * row->base))
            continue;
        output_text(out, STYLE_WARNING, "; not proven%s: %s %s (%s)",
                    row->decides ? "" : " by one run", info->label,
                    format_change(info->unit, row->new - row->base).text,
                    format_change_pct(row->new - row->base, row->base).text);
        return;
    }
}

void render_diff_verdict(const struct output *out, const struct diff *diff)
{
    output_text(out, verdict_style(diff->verdict), "%s", verdict_name(diff->verdict));
    const struct diff_row *lead = NULL;
    vec_each (row, &diff->rows)
        if (!lead && row->decides && row->verdict == diff->verdict)
            lead = row;
    if (diff->blind_spot) {
        output_text(out, STYLE_PLAIN, ", because %s", diff->blind_spot);
    } else if (lead && verdict_is_change(diff->verdict)) {
        const struct metric_info *info = &metric_table[lead->metric];
        output_text(out, STYLE_PLAIN, ", most of all in ");
        char *name = short_name(lead->name);
        output_code(out, STYLE_BOLD, name);
        free(name);
        output_text(out, STYLE_PLAIN, ": %s %s%s (%s)", info->label,
                    format_change(info->unit, lead->new - lead->base).text,
                    diff_is_rate(diff, lead->metric) ? "/s" : "",
                    format_change_pct(lead->new - lead->base, lead->base).text);
    } else if (diff->verdict == VERDICT_INCONCLUSIVE) {
        output_text(out, STYLE_PLAIN,
                    diff->blames_scheduling ? ": the counts of threads depend on scheduling, and "
                                              "more runs may tell; take five a side"
                                            : ": no change is proven, and more runs may tell");
    } else if (diff->verdict == VERDICT_UNCHANGED) {
        explain_unchanged(out, diff);
    }
    if (!diff->blind_spot && diff->verdict != VERDICT_REGRESSED)
        mention_unproven_rise(out, diff);
    output_newline(out);
}

static void render_method(const struct output *out, const struct diff *diff)
{
    const size_t *runs = diff->runs;
    output_line(out, STYLE_DIM, "base: %zu run%s of %s; new: %zu run%s of %s", runs[SIDE_BASE],
                runs[SIDE_BASE] == 1 ? "" : "s", format_ns(diff->mean_duration_ns[SIDE_BASE]).text,
                runs[SIDE_NEW], runs[SIDE_NEW] == 1 ? "" : "s",
                format_ns(diff->mean_duration_ns[SIDE_NEW]).text);
    if (diff->tests)
        output_line(out, STYLE_DIM, "95%% intervals: %s, over %zu figure%s", diff_test_name(diff),
                    diff->tests, diff->tests == 1 ? "" : "s");
}

void render_diff_details(const struct output *out, const struct diff *diff, size_t top)
{
    render_method(out, diff);
    render_subjects(out, diff, "What changed", is_proven, top);
    render_subjects(out, diff, "Differences that prove nothing", is_unproven,
                    top == SIZE_MAX || top < UNPROVEN_SHOWN ? top : UNPROVEN_SHOWN);
    render_totals(out, diff);
    if (diff->limitations.count)
        output_heading(out, "Limitations");
    vec_each (text, &diff->limitations)
        output_item(out, STYLE_WARNING, "%s", *text);
}

void render_diff(const struct output *out, const struct diff *diff, size_t top)
{
    output_text(out, STYLE_PLAIN, "Verdict: ");
    render_diff_verdict(out, diff);
    render_diff_details(out, diff, top);
}
