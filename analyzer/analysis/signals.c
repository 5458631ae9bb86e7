/* The rules. docs/long-running.md lists them, with these thresholds. */
#include "analysis/signals.h"

#include "analysis/series.h"
#include "base/clock.h"

#include <math.h>
#include <stdarg.h>

#define MIB 1048576.0
#define GOOD_COVERAGE 0.9

enum { LEAST_SNAPSHOTS = 5, SURE_SNAPSHOTS = 10, SURE_SECONDS = 10 };

static const struct rule_info {
    const char *id, *action;
    enum metric site_metric;
} rules[RULE_COUNT] = {
    {"deadlock",
     "Take these locks in one order everywhere, or let go of one before taking the next.",
     METRIC_WAIT_NS},
    {"cpu_sustained", "Make these sites cheaper; `heaplock report --by cpu` shows what they call.",
     METRIC_CPU_NS},
    {"cpu_rising", "See what grows with the load; these sites take most CPU in the second half.",
     METRIC_CPU_NS},
    {"heap_growth",
     "Find what keeps these sites' blocks alive, and free them or bound their number.",
     METRIC_GROWTH_BYTES},
    {"large_block_growth", "Bound or reuse the large buffers that these sites keep.",
     METRIC_GROWTH_BYTES},
    {"rss_growth",
     "Run `heaplock ctl trim`, to tell memory in use from memory the allocator keeps.",
     METRIC_GROWTH_BYTES},
    {"retention",
     "The allocator's memory is in use, or pinned by scattered blocks: check these sites first.",
     METRIC_GROWTH_BYTES},
    {"fragmentation",
     "Keep long-lived blocks apart from these sites' short-lived ones, in a pool or arena.",
     METRIC_BYTES},
    {"alloc_sustained", "Reuse buffers at these sites.", METRIC_BYTES},
    {"alloc_rising", "Check whether these sites' work grows with the data, as in repeated copying.",
     METRIC_BYTES},
    {"alloc_churn", "These blocks are freed again soon: reuse them, or take them from the stack.",
     METRIC_BYTES},
    {"lock_burden",
     "Shorten the holds at these sites, or split the lock; `heaplock locks` shows both sides.",
     METRIC_CAUSED_WAIT_NS},
};

struct judge {
    struct evaluation *evaluation;
    const struct timeline_process *process;
    bool two_point;
};

enum metric signal_site_metric(enum signal_rule rule)
{
    return rules[rule].site_metric;
}

const char *signal_label_name(enum signal_label label)
{
    return label == LABEL_INVESTIGATE ? "investigate" : "notable";
}

const char *signal_confidence_name(enum signal_confidence confidence)
{
    return (const char *[]){"low", "medium", "high"}[confidence];
}

static __attribute__((format(printf, 2, 3))) void add_limitation(struct evaluation *evaluation,
                                                                 const char *format, ...)
{
    char *text = NULL;
    FORMAT_ARGUMENTS(text, format);
    vec_each (known, &evaluation->limitations) {
        if (strcmp(*known, text) == 0) {
            free(text);
            return;
        }
    }
    vec_push(&evaluation->limitations, text);
}

static bool spans(struct series_view view, uint64_t snapshots, double seconds)
{
    return view.snapshots >= snapshots &&
           (double)(view.to_ns - view.from_ns) >= seconds * SECOND_NS;
}

/* False, with the reason listed, if the rules that need this series must stay silent. */
static bool is_usable(const struct judge *judge, struct series_view view, const char *rule_ids)
{
    const char *title = series_table[view.series].title;
    if (!view.measured ||
        (!judge->two_point && !spans(view, LEAST_SNAPSHOTS, SIGNAL_LEAST_SECONDS))) {
        add_limitation(judge->evaluation, "Not applied, because %s is %s: %s.", title,
                       view.measured ? "known for under five snapshots or five seconds"
                                     : "unavailable",
                       rule_ids);
        return false;
    }
    if (view.coverage < GOOD_COVERAGE && !judge->two_point && view.series != SERIES_FRAGMENTATION)
        add_limitation(judge->evaluation, "There are gaps: %s covers only %.0f%% of the time.",
                       title, floor(100 * view.coverage));
    return true;
}

/* Takes the summary. Returns the signal, for its numbers to be set. */
static struct signal *raise_signal(const struct judge *judge, enum signal_rule rule,
                                   struct series_view view, bool investigate, char *summary)
{
    const struct timeline_process *process = judge->process;
    bool sure = spans(view, SURE_SNAPSHOTS, SURE_SECONDS) && view.coverage >= GOOD_COVERAGE &&
                !process->debugged;
    vec_push(&judge->evaluation->signals,
             (struct signal){.rule = rule,
                             .id = rules[rule].id,
                             .action = rules[rule].action,
                             .label = investigate ? LABEL_INVESTIGATE : LABEL_NOTABLE,
                             .confidence = judge->two_point ? CONFIDENCE_LOW
                                           : sure           ? CONFIDENCE_HIGH
                                                            : CONFIDENCE_MEDIUM,
                             .pid = process->pid,
                             .image = process->image,
                             .command = xstrdup(process->command),
                             .from_ns = view.from_ns,
                             .to_ns = view.to_ns,
                             .summary = summary,
                             .site_metric = rules[rule].site_metric});
    return &judge->evaluation->signals.items[judge->evaluation->signals.count - 1];
}

#define SET_NUMBERS(signal, ...)                                                                   \
    memcpy((signal)->numbers, (struct signal_number[SIGNAL_MAX_NUMBERS]){__VA_ARGS__},             \
           sizeof(signal)->numbers)

static void judge_cpu(const struct judge *judge)
{
    struct series_view view = series_view(judge->process, SERIES_CPU);
    if (!is_usable(judge, view, "cpu_sustained, cpu_rising"))
        return;
    double cpus = judge->process->cpus > 0 ? judge->process->cpus : 1;
    double mean = series_mean(view) / cpus;
    double busy_pct = series_pct_at_least(view, 70 * cpus);
    if (mean >= 70 && busy_pct >= 60)
        SET_NUMBERS(raise_signal(judge, RULE_CPU_SUSTAINED, view,
                                 mean >= 85 && series_pct_at_least(view, 80 * cpus) >= 80,
                                 xasprintf("CPU averaged %.0f%% of the %g available, and was at "
                                           "70%% or more in %.0f%% of intervals",
                                           mean, cpus, busy_pct)),
                    {"mean_pct", mean}, {"busy_intervals_pct", busy_pct}, {"cpus", cpus});
    double first = series_mean(series_half(view, false)) / cpus,
           second = series_mean(series_half(view, true)) / cpus;
    double last = series_closing(view).value / cpus;
    if (second - first >= 20 && last >= 70) {
        struct signal *signal =
            raise_signal(judge, RULE_CPU_RISING, view, last >= 85,
                         xasprintf("CPU rose from %.0f%% of those available in the first half to "
                                   "%.0f%% in the second, ending at %.0f%%",
                                   first, second, last));
        SET_NUMBERS(signal, {"first_half_pct", first}, {"second_half_pct", second},
                    {"end_pct", last});
        signal->from_ns = series_start_ns(series_half(view, true));
    }
}

static bool has_grown(double start, double end, double least_bytes)
{
    return end - start >= least_bytes && end - start >= start / 5;
}

static double opening_value(const struct judge *judge, struct series_view view)
{
    double initial = judge->process->initial[view.series];
    if (!judge->two_point)
        return series_opening(view).value;
    for (size_t i = 0; isnan(initial) && i < judge->process->intervals.count; i++)
        initial = judge->process->intervals.items[i].values[view.series];
    return initial;
}

static const struct part_info {
    const char *key, *number_key, *name, *action;
} parts[SERIES_PARTS] = {
    {"heap", "heap_growth_bytes", "the allocator's memory", NULL},
    {"mmap", "mmap_growth_bytes", "the program's own mappings",
     "Bound what is touched in these mappings, or unmap what is no longer needed."},
    {"file", "file_growth_bytes", "mapped files",
     "The kernel takes back such pages under pressure; read less of these files if that matters."},
    {"other", "other_growth_bytes", "stacks, globals and unexplained memory",
     "`heaplock report` splits that part further; look for more threads, deep recursion or large "
     "globals."},
};

/* Says which parts of RSS grew, up to the end of `last`. The signal has four numbers so far. */
static void name_parts(const struct judge *judge, struct signal *signal, double growth_bytes,
                       const struct timeline_interval *last)
{
    double growths[SERIES_PARTS];
    size_t largest = 0;
    for (size_t i = 0; i < SERIES_PARTS; i++) {
        struct series_view view = series_view(judge->process, SERIES_FIRST_PART + i);
        double end = last->values[view.series];
        if (view.measured && isnan(end))
            end = series_closing(view).value;
        growths[i] = view.measured ? end - opening_value(judge, view) : NAN;
        signal->numbers[SIGNAL_MAX_NUMBERS - SERIES_PARTS + i] =
            (struct signal_number){parts[i].number_key, growths[i]};
        largest = growths[i] > growths[largest] ? i : largest;
    }
    signal->rss_growth_bytes = signal->heap_share_bytes = growth_bytes;
    if (!(growths[largest] >= growth_bytes / SERIES_PARTS)) {
        add_limitation(judge->evaluation,
                       "The parts of RSS were not seen, so which grew is not "
                       "known. That takes `heaplock record`, or `ctl snapshot`.");
        return;
    }
    signal->heap_share_bytes = fmax(growths[0], 0);
    signal->part = parts[largest].key;
    signal->action = parts[largest].action ?: signal->action;
    text_append(&signal->summary, ": %s in %s",
                format_bytes(fmin(growths[largest], growth_bytes)).text, parts[largest].name);
    for (size_t i = 0; i < SERIES_PARTS; i++)
        if (i != largest && growths[i] >= growth_bytes / 10)
            text_append(&signal->summary, ", %s in %s", format_bytes(growths[i]).text,
                        parts[i].name);
}

static bool judge_growth(const struct judge *judge, enum signal_rule rule, enum series series,
                         double least_bytes)
{
    struct series_view view = series_view(judge->process, series);
    if (!is_usable(judge, view, series == SERIES_RSS ? "rss_growth, retention" : rules[rule].id))
        return false;
    struct series_level closing = judge->two_point ? series_last(view) : series_closing(view);
    double start = opening_value(judge, view), end = closing.value;
    if (!has_grown(start, end, least_bytes))
        return false;
    struct signal *signal = raise_signal(
        judge, rule, view, end - start >= fmax(start / 2, 2 * least_bytes),
        xasprintf("%s grew by %s, from %s to %s, in %s", series_table[series].title,
                  format_bytes(end - start).text, format_bytes(start).text, format_bytes(end).text,
                  format_ns((double)(view.to_ns - view.from_ns)).text));
    SET_NUMBERS(signal, {"start_bytes", start}, {"end_bytes", end}, {"growth_bytes", end - start},
                {"growth_pct", start > 0 ? 100 * (end - start) / start : NAN});
    if (!judge->two_point) {
        signal->from_ns = series_opening(view).interval->end_ns;
        signal->to_ns = closing.interval->end_ns;
    }
    if (series == SERIES_RSS)
        name_parts(judge, signal, end - start, closing.interval);
    return true;
}

static void judge_retention(const struct judge *judge, bool rss_grew)
{
    const struct timeline_trim *trim = NULL;
    vec_each (candidate, &judge->process->trims)
        trim = candidate->supported ? candidate : trim;
    const struct timeline_interval *after = NULL;
    vec_each (interval, &judge->process->intervals)
        if (trim && !after && interval->rss_read_ns > trim->time_ns &&
            !isnan(interval->values[SERIES_RSS]))
            after = interval;
    if (!after && rss_grew)
        add_limitation(judge->evaluation, "No trim was observed, so retention is not judged.");
    struct series_view view = series_view(judge->process, SERIES_RSS);
    if (!after || (!judge->two_point && !spans(view, LEAST_SNAPSHOTS, SIGNAL_LEAST_SECONDS)))
        return;
    double start = opening_value(judge, view), end = after->values[SERIES_RSS];
    if (!has_grown(start, end, 64 * MIB))
        return;
    struct signal *signal =
        raise_signal(judge, RULE_RETENTION, view, true,
                     xasprintf("after the trim at %s, RSS was still %s above its first %s",
                               format_ns((double)trim->time_ns).text,
                               format_bytes(end - start).text, format_bytes(start).text));
    SET_NUMBERS(signal, {"start_bytes", start}, {"after_trim_bytes", end},
                {"retained_bytes", end - start}, {"trim_ns", (double)trim->time_ns});
    signal->to_ns = after->end_ns;
    if (!judge->two_point)
        signal->from_ns = series_opening(view).interval->end_ns;
    name_parts(judge, signal, end - start, after);
}

/* A heap of a few pages is mostly padding, whatever the program does. */
static void judge_fragmentation(const struct judge *judge)
{
    struct series_view view = series_view(judge->process, SERIES_FRAGMENTATION);
    if (!is_usable(judge, view, "fragmentation"))
        return;
    struct series_level closing = judge->two_point ? series_last(view) : series_closing(view);
    double start = opening_value(judge, view), end = closing.value;
    double free_bytes = (double)closing.interval->held_bytes * end / 100;
    if (end >= 20 && end - start >= 10 && free_bytes >= MIB)
        SET_NUMBERS(raise_signal(judge, RULE_FRAGMENTATION, view, end >= 40,
                                 xasprintf("the share of the heap's resident memory that live "
                                           "blocks do not fill rose from %.0f%% to %.0f%% (%s)",
                                           start, end, format_bytes(free_bytes).text)),
                    {"start_pct", start}, {"end_pct", end}, {"free_bytes", free_bytes});
}

/* What a program frees only as it ends is not churn, so this stops where growth is judged to. */
static void judge_churn(const struct judge *judge, struct series_view view, double mean)
{
    struct series_view heap = series_view(judge->process, SERIES_HEAP);
    if (!heap.measured)
        return;
    struct series_level opening = series_opening(heap), closing = series_closing(heap);
    double allocated = 0, seconds = 0, growth = closing.value - opening.value;
    for (const struct timeline_interval *at = opening.interval + 1; at <= closing.interval; at++) {
        allocated += (double)at->bytes;
        seconds += (double)at->recorded_ns / SECOND_NS;
    }
    double freed_per_s = (allocated - fmax(growth, 0)) / seconds;
    if (mean < 50 * MIB || !(freed_per_s >= 50 * MIB))
        return;
    struct signal *signal =
        raise_signal(judge, RULE_ALLOC_CHURN, view, false,
                     xasprintf("%s/s was allocated and freed again, while the live heap went from "
                               "%s to %s",
                               format_bytes(freed_per_s).text, format_bytes(opening.value).text,
                               format_bytes(closing.value).text));
    SET_NUMBERS(signal, {"mean_bytes_per_s", mean}, {"freed_bytes_per_s", freed_per_s},
                {"growth_bytes", growth});
    signal->from_ns = opening.interval->end_ns;
    signal->to_ns = closing.interval->end_ns;
}

static void judge_allocation(const struct judge *judge, bool heap_grew)
{
    struct series_view view = series_view(judge->process, SERIES_BYTE_RATE);
    if (!is_usable(judge, view, "alloc_sustained, alloc_rising, alloc_churn"))
        return;
    double mean = series_mean(view);
    if (mean >= 50 * MIB)
        SET_NUMBERS(raise_signal(judge, RULE_ALLOC_SUSTAINED, view, mean >= 500 * MIB,
                                 xasprintf("allocation averaged %s/s", format_bytes(mean).text)),
                    {"mean_bytes_per_s", mean});
    if (!heap_grew)
        judge_churn(judge, view, mean);
    double first = series_mean(series_half(view, false)),
           second = series_mean(series_half(view, true));
    if (second >= 2 * first && second - first >= 10 * MIB) {
        struct signal *signal = raise_signal(
            judge, RULE_ALLOC_RISING, view, second >= 500 * MIB,
            xasprintf("allocation rose from %s/s in the first half to %s/s in the second",
                      format_bytes(first).text, format_bytes(second).text));
        SET_NUMBERS(signal, {"first_half_bytes_per_s", first}, {"second_half_bytes_per_s", second});
        signal->from_ns = series_start_ns(series_half(view, true));
    }
}

static void judge_locks(const struct judge *judge)
{
    struct series_view view = series_view(judge->process, SERIES_WAIT);
    if (!is_usable(judge, view, "lock_burden"))
        return;
    double wait_ns = 0, thread_ns = 0;
    vec_each (interval, &judge->process->intervals) {
        if (isnan(interval->values[SERIES_WAIT]))
            continue;
        wait_ns += interval->values[SERIES_WAIT];
        thread_ns += fmax(interval->values[SERIES_THREADS], 1) * (double)interval->recorded_ns;
    }
    double pct = 100 * wait_ns / thread_ns;
    if (pct >= 5)
        SET_NUMBERS(raise_signal(
                        judge, RULE_LOCK_BURDEN, view, pct >= 10,
                        xasprintf("threads spent %.1f%% of their time waiting for locks (%s of %s)",
                                  pct, format_ns(wait_ns).text, format_ns(thread_ns).text)),
                    {"wait_pct", pct}, {"wait_ns", wait_ns}, {"thread_ns", thread_ns});
}

static void judge_process(const struct judge *judge)
{
    if (judge->process->debugged)
        add_limitation(judge->evaluation,
                       "A debugger was attached, which distorts times and rates.");
    if (judge->process->resumed)
        add_limitation(judge->evaluation, "The live heap leaves out blocks from before recording "
                                          "started, so replacing those looks like growth.");
    bool heap_grew = judge_growth(judge, RULE_HEAP_GROWTH, SERIES_HEAP, 32 * MIB);
    judge_growth(judge, RULE_LARGE_BLOCK_GROWTH, SERIES_LARGE, 32 * MIB);
    judge_retention(judge, judge_growth(judge, RULE_RSS_GROWTH, SERIES_RSS, 64 * MIB));
    judge_fragmentation(judge);
    if (judge->two_point)
        return;
    judge_cpu(judge);
    judge_allocation(judge, heap_grew);
    judge_locks(judge);
}

static int compare_signals(const void *left, const void *right)
{
    const struct signal *a = left, *b = right;
    if (a->label != b->label)
        return (int)b->label - (int)a->label;
    return a->rule != b->rule ? (int)a->rule - (int)b->rule : (a->pid > b->pid) - (a->pid < b->pid);
}

static void find(struct evaluation *evaluation, const struct timeline *timeline, bool two_point)
{
    vec_each (limitation, &timeline->limitations)
        add_limitation(evaluation, "%s", *limitation);
    size_t too_short = 0;
    vec_each (process, &timeline->processes) {
        if (two_point ||
            (double)(process->end_ns - process->start_ns) >= SIGNAL_LEAST_SECONDS * SECOND_NS)
            judge_process(&(struct judge){evaluation, process, two_point});
        else
            too_short++;
    }
    if (two_point)
        add_limitation(
            evaluation,
            "Only two points are compared, so confidence is low and only the growth rules apply.");
    else if (too_short == timeline->processes.count)
        add_limitation(evaluation,
                       "The run is too short: signals need five snapshots over five seconds.");
    else if (too_short)
        add_limitation(evaluation,
                       "%zu of %zu processes are too short to judge: under five seconds.",
                       too_short, timeline->processes.count);
    vec_sort(&evaluation->signals, compare_signals);
}

void signals_find(struct evaluation *evaluation, const struct timeline *timeline)
{
    find(evaluation, timeline, false);
}

void signals_find_between_ends(struct evaluation *evaluation, const struct timeline *timeline)
{
    find(evaluation, timeline, true);
}

static struct signal deadlock_signal(const struct profile *profile,
                                     const struct deadlocked_thread *cycle, size_t count)
{
    uint32_t image = profile->threads.items[cycle->thread].process;
    const struct process *process = &profile->processes.items[image];
    struct signal signal = {
        .rule = RULE_DEADLOCK,
        .id = rules[RULE_DEADLOCK].id,
        .action = rules[RULE_DEADLOCK].action,
        .label = LABEL_INVESTIGATE,
        .confidence = CONFIDENCE_HIGH,
        .pid = process->pid,
        .image = image,
        .command = xstrdup(process->command),
        .summary = count > 1 ? xasprintf("%zu threads wait for each other's locks", count)
                             : xstrdup("a thread waits for a lock that it holds"),
        .numbers = {{"threads", (double)count}},
        .site_metric = rules[RULE_DEADLOCK].site_metric};
    double whole_ns = 0;
    for (size_t i = 0; i < count; i++)
        whole_ns += (double)cycle[i].wait_ns;
    for (size_t i = 0; i < count; i++) {
        uint32_t site = node_site(profile, cycle[i].node);
        double wait_ns = (double)cycle[i].wait_ns;
        vec_push(&signal.sites,
                 (struct culprit){xstrdup(node_function(profile, site)->name),
                                  location_text(profile, node_location(profile, site)), wait_ns,
                                  100 * wait_ns / whole_ns, signal.site_metric});
    }
    return signal;
}

void signals_lead_with_deadlocks(struct evaluation *evaluation, const struct profile *profile)
{
    const struct deadlocked_thread *stuck = profile->deadlocked.items;
    for (size_t first = 0, end = 0; first < profile->deadlocked.count; first = end) {
        while (end < profile->deadlocked.count && stuck[end].cycle == stuck[first].cycle)
            end++;
        vec_push(&evaluation->signals, deadlock_signal(profile, &stuck[first], end - first));
    }
    vec_sort(&evaluation->signals, compare_signals);
}

void evaluation_free(struct evaluation *evaluation)
{
    vec_each (signal, &evaluation->signals) {
        vec_each (site, &signal->sites) {
            free(site->name);
            free(site->location);
        }
        vec_free(&signal->sites);
        free(signal->command);
        free(signal->summary);
    }
    vec_each (limitation, &evaluation->limitations)
        free(*limitation);
    vec_free(&evaluation->signals);
    vec_free(&evaluation->limitations);
}
