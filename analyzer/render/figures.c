#include "render/figures.h"

#include "base/short_names.h"
#include "render/diff.h"

#include <math.h>
#include <sys/param.h>

enum { BAR_WIDTH = 30, COMMAND_WIDTH = 70, STACK_INDENT = 6, LEAST_COMMAND_WIDTH = 24 };

struct short_text format_metric(const struct profile *profile, const struct tally *tally,
                                enum metric metric)
{
    double value = metric_value(profile, tally, metric);
    struct short_text plain = format_value(metric_table[metric].unit, value), marked;
    if (isnan(value))
        return plain;
    snprintf(marked.text, sizeof marked.text, "%s%s%.40s",
             value > 0 && metric_is_upper_bound(tally, metric) ? "≤" : "",
             metric_is_estimate(profile, metric) ? "~" : "", plain.text);
    return marked;
}

struct short_text format_metric_with_error(const struct profile *profile, const struct tally *tally,
                                           enum metric metric)
{
    struct short_text text = format_metric(profile, tally, metric);
    double error_pct =
        100 * metric_error(profile, tally, metric) / fabs(metric_value(profile, tally, metric));
    size_t length = strlen(text.text);
    if (error_pct > 100 && metric_table[metric].domain == DOMAIN_SAMPLES)
        snprintf(text.text + length, sizeof text.text - length, " ±%.20s",
                 format_ns(metric_error(profile, tally, metric)).text);
    else if (error_pct > 0 && isfinite(error_pct))
        snprintf(text.text + length, sizeof text.text - length, " ±%.0f%%", ceil(error_pct));
    return text;
}

void table_metric(struct table *table, const struct profile *profile, const struct tally *tally,
                  enum metric metric)
{
    table_cell(table, "%s", format_metric(profile, tally, metric).text);
}

void table_metric_column(struct table *table, enum metric metric)
{
    /* What a narrow terminal can best do without comes last. The first column is what was asked
     * for. */
    static const enum metric by_use[] = {
        METRIC_BYTES,        METRIC_WAIT_NS,     METRIC_CPU_NS,       METRIC_ALLOC_CPU_NS,
        METRIC_ALLOCS,       METRIC_WAIT_P95_NS, METRIC_LOST_BYTES,   METRIC_CONTENDED,
        METRIC_PEAK_BYTES,   METRIC_WAIT_MAX_NS, METRIC_LEAKED_BYTES, METRIC_HOLD_NS,
        METRIC_ACQUISITIONS, METRIC_WAIT_P99_NS, METRIC_WAIT_P50_NS};
    unsigned place = 0;
    while (place < COUNT_OF(by_use) && by_use[place] != metric)
        place++;
    unsigned spareness = table->columns.count ? place + 1 : 0;
    table_column(table, COLUMN_NUMBER, metric_table[metric].label)->spareness = spareness;
}

void table_location(struct table *table, const struct profile *profile, uint32_t node)
{
    char *place = location_text(profile, node_location(profile, node));
    table_cell(table, "%s", place);
    table_style(table, STYLE_DIM);
    free(place);
}

char *stack_text(const struct profile *profile, uint32_t node, size_t max_frames)
{
    node = node_site(profile, node);
    char *text = xstrdup(node_function(profile, node)->short_name);
    for (size_t frames = 1; (node = node_parent(profile, node)) && frames < max_frames;) {
        if (node_function(profile, node)->wrapper)
            continue;
        text_append(&text, " ← %s", node_function(profile, node)->short_name);
        frames++;
    }
    return text;
}

/* What every thread starts with says nothing about it. */
static bool is_start_up(const struct profile *profile, uint32_t node)
{
    for (; node; node = node_parent(profile, node))
        if (!node_function(profile, node)->wrapper && node_parent(profile, node))
            return false;
    return true;
}

static void render_frame(const struct output *out, const struct profile *profile, uint32_t node)
{
    const struct location *location = node_location(profile, node);
    char *place = location_text(profile, location);
    text_append(&place, "%s", location->inlined ? " (inlined)" : "");
    size_t taken = STACK_INDENT + strlen("  ") + text_width(place);
    char **name = short_names(&node_function(profile, node)->short_name, 1,
                              out->width > taken ? out->width - taken : SIZE_MAX, SHORTEN_SCOPES);
    output_code(out, STYLE_PLAIN, *name);
    output_text(out, STYLE_DIM, "%s%s", *place ? "  " : "", place);
    short_names_free(name, 1);
    free(place);
}

void render_stack(const struct output *out, const struct profile *profile, uint32_t node,
                  enum metric metric, size_t max_frames)
{
    node = node_owner(profile, node, metric);
    bool is_all_runtime = is_start_up(profile, node);
    for (size_t frames = 0; !frames || (is_all_runtime ? node : !is_start_up(profile, node));
         frames++) {
        output_text(out, STYLE_PLAIN, "%-*s", out->markdown ? 0 : STACK_INDENT,
                    out->markdown ? "  - " : "");
        if (frames < max_frames)
            render_frame(out, profile, node);
        else
            output_text(out, STYLE_DIM, "…");
        output_newline(out);
        node = frames < max_frames ? node_caller(profile, node) : 0;
    }
}

char *sum_scope_text(const struct profile *profile)
{
    return profile->process_count > 1 ? xasprintf(" over %zu processes", profile->process_count)
                                      : xstrdup("");
}

char *peak_scope_text(const struct profile *profile)
{
    if (profile->process_count < 2)
        return xstrdup("");
    const struct process *process = profile_peak_process(profile);
    if (!process)
        return xstrdup(" in any one process");
    char *name = text_printable(process->name);
    char *text = xasprintf(" in one process (%s, pid %u)", name, process->pid);
    free(name);
    return text;
}

static void render_limitations(const struct output *out, const struct profile *profile)
{
    vec_each (limitation, &profile->limitations)
        if (strcmp(limitation->id, "unmatched") != 0 || out->markdown)
            output_item(out, limitation->loss ? STYLE_BAD : STYLE_WARNING, "%s", limitation->text);
}

static char *describe_run(const struct profile *profile)
{
    char *text = NULL;
    size_t threads = 0;
    vec_each (thread, &profile->threads)
        threads += thread->tid != 0;
    if (profile->captures.count > 1)
        text_append(&text, " · %zu captures", profile->captures.count);
    text_append(&text, " · %s", format_ns((double)profile->duration_ns).text);
    if (profile->process_count > 1)
        text_append(&text, " · %zu processes", profile->process_count);
    else if (threads > 1)
        text_append(&text, " · %zu threads", threads);
    if (*profile->selection)
        text_append(&text, " · %s", profile->selection);
    return text;
}

void render_profile_header(const struct output *out, const struct profile *profile)
{
    char *printable = text_printable(profile->captures.items[0].command),
         *run = describe_run(profile);
    size_t room = out->width
                      ? MAX(out->width, text_width(run) + LEAST_COMMAND_WIDTH) - text_width(run)
                      : SIZE_MAX;
    char *command = text_shorten(printable, MIN(room, COMMAND_WIDTH));
    output_code(out, STYLE_BOLD, command);
    output_text(out, STYLE_PLAIN, "%s", run);
    free(run);
    if (!profile->complete)
        output_text(out, STYLE_BAD, " · INCOMPLETE");
    output_newline(out);
    if (out->markdown)
        output_newline(out);
    render_limitations(out, profile);
    free(command);
    free(printable);
}

static void add_histogram_row(struct table *table, const char *label, double count, double most)
{
    char bar[BAR_WIDTH * sizeof "█"] = "", *end = bar;
    for (int i = 0; most > 0 && i < fmin(ceil(BAR_WIDTH * count / most), BAR_WIDTH); i++)
        end = stpcpy(end, "█");
    table_cell(table, "%s", label);
    table_value(table, UNIT_COUNT, count);
    table_cell(table, "%s", bar);
}

void render_wait_histogram(const struct output *out, const struct tally *tally)
{
    static const char *const labels[WAIT_DECADES] = {"< 1 µs",  "< 10 µs",  "< 100 µs", "< 1 ms",
                                                     "< 10 ms", "< 100 ms", "≥ 100 ms"};
    uint64_t counts[WAIT_DECADES];
    tally_wait_decades(tally, counts);
    double most = 0;
    for (int i = 0; i < WAIT_DECADES; i++)
        most = fmax(most, (double)counts[i]);
    struct table table = {0};
    table_column(&table, COLUMN_NUMBER, "wait");
    table_column(&table, COLUMN_NUMBER, "acquisitions");
    table_column(&table, COLUMN_TEXT, "");
    add_histogram_row(
        &table, "none",
        fmax((double)tally->sums[SUM_ACQUISITIONS] - (double)tally->sums[SUM_CONTENDED], 0), 0);
    for (int i = 0; i < WAIT_DECADES; i++)
        add_histogram_row(&table, labels[i], (double)counts[i], most);
    table_print(&table, out);
}

static void print_with_rate(const struct output *out, const struct profile *profile,
                            const struct tally *tally, enum metric metric, const char *noun)
{
    output_text(out, STYLE_BOLD, "%s", format_metric_with_error(profile, tally, metric).text);
    output_text(out, STYLE_PLAIN, "%s", noun);
    double rate = metric_rate(profile, tally, metric);
    if (rate > 0)
        output_text(out, STYLE_DIM, " (%s/s)", format_value(metric_table[metric].unit, rate).text);
}

static void print_labelled(const struct output *out, const struct profile *profile,
                           const struct tally *tally, const char *label, enum metric metric)
{
    output_text(out, STYLE_PLAIN, "%s %s", label,
                format_metric_with_error(profile, tally, metric).text);
}

void render_line_title(const struct output *out, const char *title)
{
    fputs(out->markdown ? "- " : "", out->file);
    output_text(out, STYLE_BOLD, out->markdown ? "%s" : "%-7s", title);
    fputs(out->markdown ? ": " : "", out->file);
    output_hang(out, true);
}

void render_next_line(const struct output *out, const char *title)
{
    if (!*title && out->markdown) {
        fputs("; ", out->file);
        return;
    }
    output_newline(out);
    render_line_title(out, title);
}

void render_totals(const struct output *out, const struct profile *profile,
                   const struct tally *tally)
{
    char *whole = sum_scope_text(profile), *peak = peak_scope_text(profile);
    render_next_line(out, "Heap");
    print_with_rate(out, profile, tally, METRIC_ALLOCS, " allocations");
    output_text(out, STYLE_PLAIN, ", ");
    print_with_rate(out, profile, tally, METRIC_BYTES, "");
    if (tally != &profile->totals || tally->sums[SUM_BYTES] != (int64_t)profile->all_bytes)
        print_labelled(out, profile, tally, ", alloc share", METRIC_ALLOC_SHARE_PCT);
    output_text(out, STYLE_PLAIN, "%s", whole);
    render_next_line(out, "");
    print_labelled(out, profile, tally, "peak", METRIC_PEAK_BYTES);
    output_text(out, STYLE_PLAIN, "%s", *peak ? peak : ", ");
    if (*peak)
        render_next_line(out, "");
    if (isnan(metric_value(profile, tally, METRIC_LEAKED_BYTES)) ||
        tally->sums[SUM_GROWTH_BYTES] != tally->sums[SUM_LEAKED_BYTES]) {
        print_labelled(out, profile, tally, "growth", METRIC_GROWTH_BYTES);
        output_text(out, STYLE_PLAIN, ", ");
    }
    print_labelled(out, profile, tally, "live at exit", METRIC_LEAKED_BYTES);
    if (!profile->unmeasured[METRIC_LOST_BYTES])
        output_text(out, tally->sums[SUM_LOST_ALLOCS] ? STYLE_BAD : STYLE_PLAIN, " (%s lost)",
                    format_metric(profile, tally, METRIC_LOST_BYTES).text);
    print_labelled(out, profile, tally, ", temporary", METRIC_TEMPORARY_ALLOCS);
    if (tally->sums[SUM_LOCKED_ALLOCS])
        print_labelled(out, profile, tally, ", made under a lock", METRIC_LOCKED_ALLOCS);
    output_text(out, STYLE_PLAIN, "%s", whole);

    if (tally->sums[SUM_MAPPED_BYTES] &&
        (tally != &profile->totals || !profile->is_of_whole_processes)) {
        render_next_line(out, "Maps");
        print_labelled(out, profile, tally, "mapped", METRIC_MAPPED_BYTES);
        print_labelled(out, profile, tally, ", still mapped", METRIC_MAPPED_LIVE_BYTES);
        print_labelled(out, profile, tally, ", resident", METRIC_MAPPED_RESIDENT_BYTES);
    }

    render_next_line(out, "Locks");
    print_with_rate(out, profile, tally, METRIC_ACQUISITIONS, " acquisitions");
    if (tally->sums[SUM_ACQUISITIONS] || tally->sums[SUM_CONTENDED]) {
        output_text(out, STYLE_PLAIN, ", %s contended",
                    format_metric(profile, tally, METRIC_CONTENDED).text);
        if (tally->sums[SUM_ACQUISITIONS] > tally->sums[SUM_WAIT_ONLY_ACQUISITIONS])
            print_labelled(out, profile, tally, ", held", METRIC_HOLD_NS);
    }
    output_text(out, STYLE_PLAIN, "%s%s", whole, profile->hidden_locks ? ", without Go's own" : "");
    if (tally->sums[SUM_WAIT_NS] || tally->sums[SUM_CAUSED_WAIT_NS]) {
        render_next_line(out, "");
        print_labelled(out, profile, tally, "wait", METRIC_WAIT_NS);
        print_labelled(out, profile, tally, ": p50", METRIC_WAIT_P50_NS);
        print_labelled(out, profile, tally, ", p95", METRIC_WAIT_P95_NS);
        print_labelled(out, profile, tally, ", p99", METRIC_WAIT_P99_NS);
        print_labelled(out, profile, tally, ", max", METRIC_WAIT_MAX_NS);
        if (tally != &profile->totals)
            print_labelled(out, profile, tally, "; made others wait", METRIC_CAUSED_WAIT_NS);
    }
    output_newline(out);
    free(whole);
    free(peak);
}

void render_against_baseline(const struct output *out, const struct profile *base,
                             const struct tally *base_tally, const struct profile *profile,
                             const struct tally *tally)
{
    static const enum metric metrics[] = {
        METRIC_ALLOCS,       METRIC_BYTES,         METRIC_ALLOC_SHARE_PCT, METRIC_PEAK_BYTES,
        METRIC_LEAKED_BYTES, METRIC_LOCKED_ALLOCS, METRIC_ACQUISITIONS,    METRIC_CONTENDED,
        METRIC_WAIT_NS,      METRIC_WAIT_P95_NS,   METRIC_CPU_NS,          METRIC_BLOCKED_NS};
    output_heading(out, "Against %s", base->captures.items[0].path);
    render_limitations(out, base);
    if (out->markdown && base->limitations.count)
        output_newline(out);
    struct table table = {0};
    table_column(&table, COLUMN_TEXT, "metric");
    table_change_columns(&table);
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        if (metric_table[metrics[i]].domain == DOMAIN_SAMPLES && !profile->samples.period_ns)
            continue;
        const char *scope = metrics[i] == METRIC_PEAK_BYTES ? " (one process)" : " (all processes)";
        table_cell(&table, "%s%s", metric_table[metrics[i]].label,
                   MAX(base->process_count, profile->process_count) > 1 ? scope : "");
        table_change(&table, metric_table[metrics[i]].unit,
                     metric_value(base, base_tally, metrics[i]),
                     metric_value(profile, tally, metrics[i]), "");
    }
    table_print(&table, out);
}
