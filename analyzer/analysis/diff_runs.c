/* Keeps of each run only what the comparison needs, so that one profile is in memory at a time. */
#include "analysis/diff_data.h"

#include <math.h>
#include <sys/param.h>

#define NO_SUBJECT UINT32_MAX

struct run {
    struct diff *diff;
    const struct profile *profile;
    enum side side;
    size_t index;
    uint32_t *function_subjects;
};

static struct subject *add_subject(struct diff *diff, enum subject_kind kind, const char *name)
{
    struct subject *subject = xcalloc(1, sizeof *subject);
    subject->id = (uint32_t)diff->data->subjects.count;
    subject->kind = kind;
    subject->name = xstrdup(name);
    subject->values = xcalloc(diff->metrics.count * diff_run_count(diff), sizeof(double));
    vec_push(&diff->data->subjects, subject);
    return subject;
}

static struct subject *subject_named(struct diff *diff, enum subject_kind kind, const char *name)
{
    struct subject *subject = NULL;
    HASH_FIND_STR(diff->data->by_name[kind], name, subject);
    if (!subject) {
        subject = add_subject(diff, kind, name);
        HASH_ADD_KEYPTR(hh, diff->data->by_name[kind], subject->name, strlen(name), subject);
    }
    return subject;
}

struct diff *diff_new(const struct diff_options *options, size_t base_runs, size_t new_runs)
{
    static const enum metric usual[DIFF_SLOTS] = {
        METRIC_ALLOCS,       METRIC_BYTES,        METRIC_ALLOC_SHARE_PCT, METRIC_PEAK_BYTES,
        METRIC_LEAKED_BYTES, METRIC_ACQUISITIONS, METRIC_WAIT_NS,         METRIC_WAIT_P95_NS,
        METRIC_HOLD_NS,      METRIC_CPU_NS, /* last, since diff_finish may drop it */
    };
    struct diff *diff = xcalloc(1, sizeof *diff);
    *diff = (struct diff){.options = *options,
                          .runs = {base_runs, new_runs},
                          .complete = true,
                          .data = xcalloc(1, sizeof *diff->data)};
    for (size_t slot = 0; slot < (options->one_metric ? 1 : DIFF_SLOTS); slot++)
        vec_push(&diff->metrics, options->one_metric ? options->metric : usual[slot]);
    diff->data->run_seconds = xcalloc(base_runs + new_runs, sizeof(double));
    vec_extend_to(&diff->data->calls, 1);
    add_subject(diff, SUBJECT_TOTAL, "(total)");
    return diff;
}

/* What a tally adds to its side's mean, in each slot. */
static void mean_parts(const struct run *run, const struct tally *tally, double parts[DIFF_SLOTS])
{
    const struct diff *diff = run->diff;
    for (size_t slot = 0; slot < diff->metrics.count; slot++) {
        enum metric sum = metric_table[diff->metrics.items[slot]].base;
        parts[slot] = metric_value(run->profile, tally, sum) / diff->runs[run->side];
        if (diff_is_rate(diff, sum))
            parts[slot] /= diff->data->run_seconds[run->index];
    }
}

static void add_parts(const struct run *run, struct side_means *means, const double *parts)
{
    for (size_t slot = 0; slot < run->diff->metrics.count; slot++)
        means->of[slot][run->side] += parts[slot];
}

static void add_figures(const struct run *run, struct subject *subject, const struct tally *tally)
{
    const double z_95 = 1.96;
    const struct diff *diff = run->diff;
    subject->active[run->side] = true;
    subject->wait_only = fmax(subject->wait_only, (double)tally->sums[SUM_WAIT_ONLY_ACQUISITIONS]);
    subject->leaked_blocks[run->side] =
        fmax(subject->leaked_blocks[run->side], (double)tally->sums[SUM_LEAKED_ALLOCS]);
    for (size_t slot = 0; slot < diff->metrics.count; slot++) {
        enum metric metric = diff->metrics.items[slot];
        subject->values[slot * diff_run_count(diff) + run->index] =
            metric_value(run->profile, tally, metric);
        double deviation = metric_error(run->profile, tally, metric) / z_95;
        if (diff_is_rate(diff, metric))
            deviation /= diff->data->run_seconds[run->index];
        if (!isnan(deviation))
            subject->variance.of[slot][run->side] += deviation * deviation / diff->runs[run->side];
    }
    double parts[DIFF_SLOTS] = {0};
    mean_parts(run, tally, parts);
    add_parts(run, &subject->total, parts);
}

static struct call *call_between(struct diff_data *data, uint32_t caller, uint32_t callee)
{
    uint32_t next = (uint32_t)data->calls.count;
    uint32_t id = id_map_intern(&data->call_ids, id_pair(caller, callee), next);
    if (id == next) {
        struct subject *subject = data->subjects.items[callee];
        vec_push(&data->calls, (struct call){caller, callee, .next_caller = subject->first_caller});
        subject->first_caller = id;
    }
    return &data->calls.items[id];
}

static void add_stack(const struct run *run, const struct stack *stack)
{
    struct diff_data *data = run->diff->data;
    double parts[DIFF_SLOTS] = {0};
    struct tally tally = compact_tally_expand(&stack->tally);
    mean_parts(run, &tally, parts);
    size_t serial = ++data->stacks_seen;
    uint32_t callee = NO_SUBJECT;
    for (uint32_t node = stack->node; node; node = node_parent(run->profile, node)) {
        uint32_t subject = run->function_subjects[node_function_id(run->profile, node)];
        if (subject == NO_SUBJECT || subject == callee)
            continue;
        if (callee == NO_SUBJECT) {
            struct subject *site = data->subjects.items[subject];
            add_parts(run, &site->self, parts);
            site->own_leaked_blocks[run->side] +=
                (double)stack_sum(stack, SUM_LEAKED_ALLOCS) / run->diff->runs[run->side];
        } else {
            struct call *call = call_between(data, subject, callee);
            if (call->last_stack != serial)
                add_parts(run, &call->means, parts);
            call->last_stack = serial;
        }
        callee = subject;
    }
}

/* Frames without a symbol are left out: their offsets move at every rebuild. */
static void add_functions(struct run *run)
{
    const struct profile *profile = run->profile;
    run->function_subjects = xcalloc(profile->functions.count, sizeof *run->function_subjects);
    for (size_t id = 0; id < profile->functions.count; id++) {
        const struct function *function = &profile->functions.items[id];
        run->function_subjects[id] = NO_SUBJECT;
        if (!id || function->unnamed || function->wrapper ||
            tally_is_empty(function_total(profile, function)))
            continue;
        struct subject *subject = subject_named(run->diff, SUBJECT_FUNCTION, function->name);
        add_figures(run, subject, function_total(profile, function));
        run->function_subjects[id] = subject->id;
    }
    vec_each (stack, &profile->stacks)
        add_stack(run, stack);
    free(run->function_subjects);
}

static void note_miss(const struct run *run, const struct unmatched_pattern *unmatched)
{
    struct diff_data *data = run->diff->data;
    char *text = xasprintf("--%s '%s'", selector_name(unmatched->selector), unmatched->pattern);
    size_t found = 0;
    while (found < data->misses.count && strcmp(data->misses.items[found].text, text) != 0)
        found++;
    if (found == data->misses.count)
        vec_push(&data->misses, (struct pattern_miss){.text = xstrdup(text)});
    data->misses.items[found].runs[run->side]++;
    free(text);
}

static void note_threads(struct diff_data *data, const struct profile *profile)
{
    size_t threads = 0, cut_off = 0;
    vec_each (thread, &profile->threads) {
        const struct process *process = &profile->processes.items[thread->process];
        bool allocated = thread->tally.sums[SUM_ALLOCS] > 0;
        threads += allocated;
        cut_off += allocated && thread->tid != process->pid && thread->end_ns >= process->end_ns;
    }
    data->most_threads = MAX(data->most_threads, threads);
    data->most_cut_off = MAX(data->most_cut_off, cut_off);
    data->is_threaded |= profile_is_threaded(profile);
}

static void add_doubts(const struct run *run)
{
    const struct diff *diff = run->diff;
    for (int is_of_function = 0; is_of_function < 2; is_of_function++) {
        for (size_t slot = 0; slot < diff->metrics.count; slot++) {
            enum metric metric = diff->metrics.items[slot];
            diff->data->doubts[is_of_function].of[slot][run->side] +=
                metric_doubt(run->profile, metric, is_of_function) / diff->runs[run->side] /
                (diff_is_rate(diff, metric) ? diff->data->run_seconds[run->index] : 1);
        }
    }
}

static void note_quality(const struct run *run)
{
    struct diff *diff = run->diff;
    const struct profile *profile = run->profile;
    diff->complete &= profile->complete;
    diff->sampled |= profile->sample_bytes > 0;
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        diff->data->unmeasured[run->side][metric] |= profile->unmeasured[metric];
    if (!diff->blind_spot && (!profile->complete || !profile->recorded_ns))
        diff->blind_spot = xasprintf("%s %s", profile->captures.items[0].path,
                                     profile->complete ? "has no recorded time" : "is incomplete");
    vec_each (limitation, &profile->limitations)
        diff_add_limitation(diff, xasprintf("%s: %s", side_name(run->side), limitation->text));
    vec_each (unmatched, &profile->unmatched)
        if (!selector_excludes(unmatched->selector) && unmatched->selector != SELECT_HIDE &&
            !selector_only_declares(unmatched->selector))
            note_miss(run, unmatched);
    note_threads(diff->data, profile);
}

void diff_add_run(struct diff *diff, enum side side, const struct profile *profile)
{
    struct diff_data *data = diff->data;
    struct run run = {diff, profile, side, .index = data->added[side]++};
    if (side == SIDE_NEW)
        run.index += diff->runs[SIDE_BASE];
    data->run_seconds[run.index] = fmax((double)profile->recorded_ns, 1) / 1e9;
    diff->mean_duration_ns[side] += (double)profile->recorded_ns / diff->runs[side];

    note_quality(&run);
    add_doubts(&run);
    add_figures(&run, data->subjects.items[TOTAL_SUBJECT], &profile->totals);
    add_functions(&run);
    vec_each (lock, &profile->locks)
        if (!tally_is_empty(&lock->tally))
            add_figures(&run, subject_named(diff, SUBJECT_LOCK, lock->name), &lock->tally);
}
