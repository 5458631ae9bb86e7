/* Gives each figure its verdict. */
#include "analysis/diff_data.h"

#include <math.h>

#define COUNT_THRESHOLD_PCT 1
#define TIMING_THRESHOLD_PCT 10
#define FLOOR_PART_OF_TOTAL 1e-3
#define TIMING_FLOOR_PART_OF_TOTAL 1e-2
/* What one run of several threads has to move by, as a part of the total. */
#define THREADED_HEAP_PART 0.1
#define THREADED_LOCK_PART 0.25
#define THREADED_PEAK_PART 0.5
#define RUNS_THAT_AGREE 3 /* on one side, which show that a count does not vary */
#define PEAK_ERROR_BYTES_A_THREAD 65536.0

/* With several threads, the peak depends on how their work overlaps. */
static bool is_threaded_peak(const struct diff *diff, enum metric metric)
{
    return metric == METRIC_PEAK_BYTES && diff->data->most_threads > 1;
}

double diff_threshold_pct(const struct diff *diff, enum metric metric)
{
    if (diff->options.threshold_given)
        return diff->options.threshold_pct;
    bool noisy =
        metric_table[metric].timing || diff_is_rate(diff, metric) || is_threaded_peak(diff, metric);
    return noisy ? TIMING_THRESHOLD_PCT : COUNT_THRESHOLD_PCT;
}

static double absolute_floor(const struct diff *diff, enum metric metric)
{
    const struct metric_info *info = &metric_table[metric];
    if (is_threaded_peak(diff, metric))
        return PEAK_ERROR_BYTES_A_THREAD * diff->data->most_threads;
    switch (info->unit) {
    case UNIT_BYTES:
        return 1024;
    case UNIT_NS:
        return info->kind == METRIC_STATISTIC ? 10e3 : 1e6;
    case UNIT_PERCENT:
        return 0.1;
    default:
        return 10;
    }
}

static double mean_seconds(const struct diff *diff)
{
    return fmax(diff->mean_duration_ns[SIDE_BASE] + diff->mean_duration_ns[SIDE_NEW], 1) / 2e9;
}

/* The least change that can count, whatever its percentage. A leak is no smaller for being beside
 * a cache. */
static double floor_of(const struct diff *diff, uint32_t slot)
{
    enum metric metric = diff->metrics.items[slot];
    const struct metric_info *info = &metric_table[metric];
    if (diff->options.floor_given[metric])
        return diff->options.floors[metric];
    if (diff->options.threshold_given && diff->options.threshold_pct == 0 && !info->timing)
        return 0;
    double floor = absolute_floor(diff, metric);
    if (diff_is_rate(diff, metric))
        floor /= mean_seconds(diff);
    if (info->base != metric || metric_is_of_leaks(metric))
        return floor;
    double total = fabs(diff->data->subjects.items[TOTAL_SUBJECT]->total.of[slot][SIDE_BASE]);
    return fmax(floor, total * (info->timing ? TIMING_FLOOR_PART_OF_TOTAL : FLOOR_PART_OF_TOTAL));
}

static struct change measure(const struct diff *diff, const struct subject *subject, uint32_t slot,
                             bool as_rate)
{
    size_t runs = diff_run_count(diff);
    enum metric metric = diff->metrics.items[slot];
    double *values = xcalloc(runs, sizeof *values);
    for (size_t run = 0; run < runs; run++) {
        double value = subject->values[slot * runs + run];
        values[run] = isnan(value) ? 0 : value / (as_rate ? diff->data->run_seconds[run] : 1);
    }
    const double *variances = subject->variance.of[slot];
    struct observations sides[SIDES] = {
        {values, diff->runs[SIDE_BASE], variances[SIDE_BASE]},
        {values + diff->runs[SIDE_BASE], diff->runs[SIDE_NEW], variances[SIDE_NEW]},
    };
    struct change change =
        change_measure(sides, fmax(floor_of(diff, slot), 1e-3), metric_table[metric].timing);
    free(values);
    return change;
}

static void add_row(struct diff *diff, const struct subject *subject, uint32_t slot)
{
    enum metric metric = diff->metrics.items[slot];
    if (subject->kind == SUBJECT_LOCK && (metric_table[metric].domain == DOMAIN_HEAP ||
                                          metric_table[metric].domain == DOMAIN_SAMPLES))
        return;
    struct change change = measure(diff, subject, slot, diff_is_rate(diff, metric));
    if (subject->kind != SUBJECT_TOTAL && change.spread == 0 && change.base == 0)
        return;
    struct diff_row row = {
        .kind = subject->kind,
        .name = subject->name,
        .metric = metric,
        .base = diff->data->unmeasured[SIDE_BASE][metric] ? NAN : change.base,
        .new = diff->data->unmeasured[SIDE_NEW][metric] ? NAN : change.new,
        .interval = {NAN, NAN},
        .subject = subject->id,
        .slot = slot,
        .change = change,
        .margin =
            fmax(fabs(change.base) * diff_threshold_pct(diff, metric) / 100, floor_of(diff, slot)),
    };
    /* How many waits there are depends on scheduling, and some count as acquisitions. */
    if (metric == METRIC_ACQUISITIONS)
        row.margin += subject->wait_only / (diff_is_rate(diff, metric) ? mean_seconds(diff) : 1);
    vec_push(&diff->rows, row);
}

static bool is_past(double amount, double margin)
{
    return amount > 0 && amount >= margin;
}

static bool is_lone_timing(const struct diff *diff, const struct diff_row *row)
{
    bool never_waited = row->change.spread == 0 && row->change.base == 0;
    return metric_table[row->metric].timing && !never_waited &&
           (diff->runs[SIDE_BASE] == 1 || diff->runs[SIDE_NEW] == 1);
}

/* A figure whose runs all lie within the margin of each other needs no test. */
static bool needs_test(const struct diff *diff, const struct diff_row *row)
{
    return change_is_uncertain(&row->change) && is_past(row->change.spread, row->margin) &&
           !is_lone_timing(diff, row);
}

/* When share is one of several metrics, it only comments on bytes. */
static bool follows_bytes(const struct diff *diff, const struct diff_row *row)
{
    return row->metric == METRIC_ALLOC_SHARE_PCT && !diff->options.one_metric;
}

/* A chain of callers with the same figures is one test, not many. */
static size_t count_tests(const struct diff *diff)
{
    VEC(struct change) changes = {0};
    vec_each (row, &diff->rows)
        if (needs_test(diff, row) && !follows_bytes(diff, row))
            vec_push(&changes, row->change);
    vec_sort(&changes, change_compare);
    size_t tests = 0;
    vec_each (change, &changes)
        tests += change == changes.items || change_compare(change - 1, change) != 0;
    vec_free(&changes);
    return tests;
}

static void set_aside(struct diff_row *row, enum verdict verdict, const char *remark)
{
    row->verdict = verdict;
    row->decides = false;
    row->remark = remark;
}

static void test_row(const struct diff *diff, struct diff_row *row)
{
    row->noticeable = is_past(fabs(row->new - row->base), row->margin);
    if (isnan(row->base) || isnan(row->new)) {
        set_aside(row, VERDICT_INCONCLUSIVE, "not measured");
        return;
    }
    if (is_lone_timing(diff, row)) {
        set_aside(row, VERDICT_INCONCLUSIVE, "one run");
        return;
    }
    struct interval interval =
        change_interval(&row->change, FALSE_ALARM_RATE / fmax((double)diff->tests, 1));
    if (diff_run_count(diff) > SIDES || change_is_uncertain(&row->change))
        row->interval = interval;
    row->decides = true;
    if (is_past(interval.low, row->margin))
        row->verdict = VERDICT_REGRESSED;
    else if (is_past(-interval.high, row->margin))
        row->verdict = VERDICT_IMPROVED;
    else if (needs_test(diff, row) && is_past(fmax(interval.high, -interval.low), row->margin))
        row->verdict = VERDICT_INCONCLUSIVE;
    else
        row->verdict = VERDICT_UNCHANGED;
}

/* A thread that still runs when the process exits may have a block or two in hand. */
static bool is_new_leak(const struct diff *diff, const struct diff_row *row)
{
    const double *blocks = diff->data->subjects.items[row->subject]->leaked_blocks;
    return metric_is_of_leaks(row->metric) && row->kind == SUBJECT_FUNCTION &&
           row->new > 2 * row->base &&
           (metric_table[row->metric].unmeasured & IF_UNSEARCHED ||
            blocks[SIDE_NEW] > 2 * (blocks[SIDE_BASE] + (double)diff->data->most_cut_off));
}

/* One run shows nothing of how much a threaded program's counts vary. */
static bool may_come_from_scheduling(const struct diff *diff, const struct diff_row *row)
{
    bool shows_variation = (diff->runs[SIDE_BASE] > 1 && diff->runs[SIDE_NEW] > 1) ||
                           (diff_run_count(diff) > RUNS_THAT_AGREE &&
                            !change_is_uncertain(&row->change) && row->base > 0);
    if (!diff->data->is_threaded || shows_variation || diff->options.threshold_given ||
        diff->options.floor_given[row->metric] || is_new_leak(diff, row))
        return false;
    const struct side_means *total = &diff->data->subjects.items[TOTAL_SUBJECT]->total;
    double part = row->metric == METRIC_PEAK_BYTES                   ? THREADED_PEAK_PART
                  : metric_table[row->metric].domain == DOMAIN_LOCKS ? THREADED_LOCK_PART
                                                                     : THREADED_HEAP_PART;
    double least = part * fabs(total->of[row->slot][SIDE_BASE]),
           direction = row->new > row->base ? 1 : -1;
    return direction * mean_change(total, row->slot) < least ||
           direction * mean_change(&diff->data->subjects.items[row->subject]->total, row->slot) <
               least / 10;
}

static bool comes_from_run_length(const struct diff *diff, const struct diff_row *row)
{
    if (!diff->options.per_second || row->metric == METRIC_ALLOC_SHARE_PCT)
        return false;
    if (metric_table[row->metric].kind == METRIC_LEVEL) {
        double scaled =
            row->base * diff->mean_duration_ns[SIDE_NEW] / diff->mean_duration_ns[SIDE_BASE];
        double slack = scaled * TIMING_THRESHOLD_PCT / 100;
        return row->verdict == VERDICT_REGRESSED
                   ? scaled > row->base + row->margin && row->new <= scaled + slack
                   : scaled < row->base - row->margin && row->new >= scaled - slack;
    }
    /* Start-up does the same work in a run of any length, so only its rate moves. */
    if (!diff_is_rate(diff, row->metric) || diff->rows.items[row->slot].verdict == row->verdict)
        return false;
    struct change raw = measure(diff, diff->data->subjects.items[row->subject], row->slot, false);
    return !is_past(fabs(raw.new - raw.base), fabs(raw.base) * TIMING_THRESHOLD_PCT / 100);
}

/* Whether one side has waits that the other side's recorder could not have seen. */
static bool comes_from_newer_recorder(const struct diff *diff, const struct diff_row *row)
{
    const struct diff_data *data = diff->data;
    return metric_table[row->metric].domain == DOMAIN_LOCKS && row->metric != METRIC_HOLD_NS &&
           data->subjects.items[row->subject]->wait_only > 0 &&
           data->unmeasured[SIDE_BASE][METRIC_OTHER_WAIT_NS] !=
               data->unmeasured[SIDE_NEW][METRIC_OTHER_WAIT_NS];
}

static bool comes_from_lost_stacks(const struct diff *diff, const struct diff_row *row)
{
    const struct side_means *doubts = &diff->data->doubts[row->kind != SUBJECT_TOTAL];
    return change_may_be_doubt(row->new - row->base, mean_change(doubts, row->slot));
}

/* A proven difference may still not be the program's doing. */
static void discount_row(struct diff *diff, struct diff_row *row)
{
    if (diff->blind_spot)
        set_aside(row, VERDICT_INCONCLUSIVE, "unreliable capture");
    else if (comes_from_newer_recorder(diff, row))
        set_aside(row, VERDICT_INCONCLUSIVE, "older recorder");
    else if (comes_from_lost_stacks(diff, row))
        set_aside(row, VERDICT_INCONCLUSIVE, "time without stacks");
    else if (diff_has_only_moved(diff, row))
        set_aside(row, VERDICT_UNCHANGED, "moved or renamed");
    else if (row->metric == METRIC_PEAK_BYTES && !diff_shows_in_total(diff, row))
        set_aside(row, VERDICT_UNCHANGED, "the peak moved");
    else if (comes_from_run_length(diff, row))
        set_aside(row, VERDICT_UNCHANGED, "run length");
    if (!row->decides || !may_come_from_scheduling(diff, row))
        return;
    row->verdict = VERDICT_INCONCLUSIVE;
    row->remark = "one run of threads";
    diff->blames_scheduling = true;
}

/* One function's growth lowers every other's share, so a share is listed only beside a change in
 * its own bytes, which is the row before it. */
static void settle_shares(struct diff *diff)
{
    size_t kept = 0;
    vec_each (row, &diff->rows) {
        if (follows_bytes(diff, row)) {
            const struct diff_row *bytes = &diff->rows.items[kept - 1];
            if (row->kind != SUBJECT_TOTAL && !bytes->noticeable)
                continue;
            bool agrees = row->noticeable && (row->new > row->base) == (bytes->new > bytes->base);
            set_aside(row,
                      agrees || isnan(row->new - row->base) ? bytes->verdict : VERDICT_UNCHANGED,
                      NULL);
            row->noticeable = agrees && !bytes->remark;
        }
        diff->rows.items[kept++] = *row;
    }
    diff->rows.count = kept;
}

void diff_judge_rows(struct diff *diff)
{
    /* The totals come first, so each is the row at its slot. */
    vec_each (subject, &diff->data->subjects)
        for (uint32_t slot = 0; slot < diff->metrics.count; slot++)
            add_row(diff, *subject, slot);
    diff->tests = count_tests(diff);
    diff_sum_handovers(diff);
    vec_each (row, &diff->rows) {
        test_row(diff, row);
        if (verdict_is_change(row->verdict))
            discount_row(diff, row);
    }
    settle_shares(diff);
}
