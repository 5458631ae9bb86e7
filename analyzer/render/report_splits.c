/* The report's tables by size class, phase, segment, thread and process. */
#include "render/report.h"

#include "analysis/rank.h"

#include <math.h>

enum { FOLDED_SIZE_CLASSES = 3 };

static const enum metric split_metrics[] = {
    METRIC_ALLOCS,    METRIC_BYTES,   METRIC_PEAK_BYTES, METRIC_ACQUISITIONS,
    METRIC_CONTENDED, METRIC_WAIT_NS, METRIC_CPU_NS};

static bool is_shown_beside(const struct profile *profile, enum metric metric, enum metric by)
{
    return metric != by && (metric != METRIC_CPU_NS || profile->samples.period_ns);
}

static void add_split_columns(struct table *table, const struct profile *profile, enum metric by)
{
    table_metric_column(table, by);
    for (size_t i = 0; i < COUNT_OF(split_metrics); i++)
        if (is_shown_beside(profile, split_metrics[i], by))
            table_metric_column(table, split_metrics[i]);
}

/* `process` is the one that the tally is of, or part of; or null. */
static void add_split_cell(struct table *table, const struct profile *profile,
                           const struct process *process, const struct tally *tally,
                           enum metric metric)
{
    if (process && !process_measures(process, metric))
        table_value(table, metric_table[metric].unit, NAN);
    else
        table_metric(table, profile, tally, metric);
}

static void add_split_cells(struct table *table, const struct profile *profile,
                            const struct process *process, const struct tally *tally,
                            enum metric by)
{
    add_split_cell(table, profile, process, tally, by);
    for (size_t i = 0; i < COUNT_OF(split_metrics); i++)
        if (is_shown_beside(profile, split_metrics[i], by))
            add_split_cell(table, profile, process, tally, split_metrics[i]);
}

static struct short_text class_name(unsigned size_class)
{
    struct short_text name;
    uint64_t least = size_class_min(size_class), most = size_class_max(size_class);
    unsigned shift = least >> 30 ? 30 : least >> 20 ? 20 : least >> 13 ? 10 : 0;
    snprintf(name.text, sizeof name.text, "%llu..%llu%s", (unsigned long long)(least >> shift),
             (unsigned long long)(shift ? (most >> shift) + 1 : most),
             (const char *[]){"", " KiB", " MiB", " GiB"}[shift / 10]);
    return name;
}

static void add_class_locks(struct table *table, const struct profile *profile, unsigned size_class)
{
    const struct tally *tally = &profile->size_classes[size_class];
    char *locks = xstrdup("");
    vec_each (inside, &profile->class_locks)
        if (inside->size_class == size_class)
            text_append(&locks, "%s%s (%s, %s contended)", *locks ? ", " : "",
                        profile->locks.items[inside->lock].short_name,
                        format_metric(profile, &inside->tally, METRIC_ACQUISITIONS).text,
                        format_metric(profile, &inside->tally, METRIC_CONTENDED).text);
    static const enum metric metrics[] = {METRIC_ACQUISITIONS, METRIC_CONTENDED, METRIC_WAIT_NS};
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        table_cell(table, "%s",
                   profile->class_locks.count ? format_metric(profile, tally, metrics[i]).text
                                              : "");
    table_cell(table, "%s", locks);
    free(locks);
}

void render_commonest_sizes(const struct output *out, const struct profile *profile)
{
    ranking classes = {0};
    for (unsigned size_class = 0; size_class < HL_SIZE_CLASSES; size_class++)
        ranking_add(&classes, profile, METRIC_ALLOCS,
                    (struct ranked){size_class, "", &profile->size_classes[size_class], 0}, true);
    size_t all = ranking_finish(&classes, FOLDED_SIZE_CLASSES);
    if (all)
        render_line_title(out, "Sizes");
    vec_each (row, &classes) {
        double share = metric_share_pct(profile, row->tally, &profile->totals, METRIC_ALLOCS);
        output_text(out, STYLE_PLAIN, "%s%s %s", row == classes.items ? "" : ", ",
                    class_name(row->id).text, format_percent(share).text);
    }
    if (all > classes.count)
        output_text(out, STYLE_DIM, " (--size-classes)");
    if (all)
        output_newline(out);
    vec_free(&classes);
}

static bool has_events(const struct tally *tally)
{
    return tally->sums[SUM_ALLOCS] || tally->sums[SUM_ACQUISITIONS];
}

void render_size_classes(const struct output *out, const struct profile *profile)
{
    struct table table = {0};
    table_column(&table, COLUMN_NUMBER, "size");
    table_metric_column(&table, METRIC_ALLOCS);
    table_column(&table, COLUMN_NUMBER, "share");
    table_metric_column(&table, METRIC_BYTES);
    table_column(&table, COLUMN_NUMBER, "allocator locks");
    table_metric_column(&table, METRIC_CONTENDED);
    table_metric_column(&table, METRIC_WAIT_NS);
    table_column(&table, COLUMN_NAMES, "by lock");
    for (unsigned size_class = 0; size_class < HL_SIZE_CLASSES; size_class++) {
        const struct tally *tally = &profile->size_classes[size_class];
        if (!has_events(tally))
            continue;
        if (!table.cells.count)
            output_heading(out, "Size classes");
        table_cell(&table, "%s", class_name(size_class).text);
        table_metric(&table, profile, tally, METRIC_ALLOCS);
        table_value(&table, UNIT_PERCENT,
                    metric_share_pct(profile, tally, &profile->totals, METRIC_ALLOCS));
        table_metric(&table, profile, tally, METRIC_BYTES);
        add_class_locks(&table, profile, size_class);
    }
    table_print(&table, out);
}

void render_phases_and_segments(const struct output *out, const struct profile *profile, size_t top)
{
    if (!profile->phases.count && !profile->segments.count)
        return;
    bool has_more = profile->phases.count > top || profile->segments.count > top;
    output_heading(out, "Phases and segments%s", has_more ? " (the first; --top shows more)" : "");
    struct table table = {0};
    add_split_columns(&table, profile, METRIC_ALLOCS);
    table_column(&table, COLUMN_NUMBER, "time");
    table_column(&table, COLUMN_TEXT, "kind");
    table_column(&table, COLUMN_NAME, "name");
    for (size_t i = 0; i < profile->phases.count && i < top; i++) {
        const struct phase *phase = &profile->phases.items[i];
        add_split_cells(&table, profile, NULL, &phase->tally, METRIC_ALLOCS);
        table_value(&table, UNIT_NS, (double)phase->duration_ns);
        table_cell(&table, "phase");
        table_cell(&table, "%s", phase->name);
    }
    for (size_t i = 0; i < profile->segments.count && i < top; i++) {
        const struct segment *segment = &profile->segments.items[i];
        add_split_cells(&table, profile, NULL, &segment->tally, METRIC_ALLOCS);
        table_value(&table, UNIT_NS, (double)segment->duration_ns);
        table_cell(&table, "segment ×%s",
                   format_count(profile->unresolved ? NAN : (double)segment->runs).text);
        table_cell(&table, "%s", segment->name);
    }
    table_print(&table, out);
}

void render_threads(const struct output *out, const struct profile *profile, enum metric by,
                    size_t top)
{
    ranking threads = {0};
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        const struct thread *thread = &profile->threads.items[id];
        ranking_add(&threads, profile, by, (struct ranked){id, thread->name, &thread->tally, 0},
                    false);
    }
    size_t all = ranking_finish(&threads, top);
    output_heading(out, "Threads by %s (%zu of %zu)", metric_table[by].label, threads.count, all);
    struct table table = {0};
    add_split_columns(&table, profile, by);
    table_column(&table, COLUMN_NUMBER, "pid");
    table_column(&table, COLUMN_NUMBER, "tid");
    table_column(&table, COLUMN_NAME, "thread");
    vec_each (row, &threads) {
        const struct thread *thread = &profile->threads.items[row->id];
        const struct process *process = &profile->processes.items[thread->process];
        add_split_cells(&table, profile, process, row->tally, by);
        table_cell(&table, "%u", process->pid);
        table_cell(&table, "%u", thread->tid);
        table_cell(&table, "%s", thread->name);
    }
    table_print(&table, out);
    vec_free(&threads);
}

void render_processes(const struct output *out, const struct profile *profile, enum metric by,
                      size_t top)
{
    ranking processes = {0};
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        const struct process *process = &profile->processes.items[id];
        if (process->selected)
            vec_push(&processes, (struct ranked){id, process->command, &process->tally,
                                                 metric_value(profile, &process->tally, by)});
    }
    size_t all = ranking_finish(&processes, top);
    output_heading(out, "Process images by %s (%zu of %zu)", metric_table[by].label,
                   processes.count, all);
    struct table table = {0};
    add_split_columns(&table, profile, by);
    table_column(&table, COLUMN_NUMBER, "pid");
    table_column(&table, COLUMN_TEXT, "ended");
    table_column(&table, COLUMN_NAME, "command");
    vec_each (row, &processes) {
        const struct process *process = &profile->processes.items[row->id];
        add_split_cells(&table, profile, process, row->tally, by);
        table_cell(&table, "%u", process->pid);
        table_cell(&table, "%s", process_ending_name(process->ending));
        table_cell(&table, "%s", process->command);
    }
    table_print(&table, out);
    vec_free(&processes);
}
