#include "render/report.h"

#include "analysis/hints.h"
#include "analysis/leaks.h"
#include "render/deadlocks.h"
#include "render/memory.h"
#include "render/samples.h"
#include "render/site.h"
#include "render/thread_time.h"

#include <math.h>

static json_t *delay_json(const struct process *process)
{
    const struct hl_delay *delay = &process->delay;
    if (!process->delay_measured)
        return json_null();
    return json_pack("{so so so so}", "waited_ns", json_figure((double)delay->waited_ns),
                     "worked_ns", json_figure((double)delay->worked_ns), "holding_ns",
                     json_figure((double)delay->holding_ns), "longest_ns",
                     json_figure((double)delay->longest_ns));
}

/* For the process's tally, or a part of that. */
static json_t *add_metrics_of(json_t *row, const struct profile *profile,
                              const struct process *process, const struct tally *tally)
{
    json_add_metrics(row, profile, tally);
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (!process_measures(process, metric))
            json_object_set_new(row, metric_table[metric].key, json_null());
    return row;
}

static json_t *processes_json(const struct profile *profile)
{
    json_t *list = json_array();
    vec_each (process, &profile->processes) {
        if (!process->selected)
            continue;
        json_t *row = json_pack(
            "{sI sI so so so ss so so so sb}", "pid", (json_int_t)process->pid, "parent_pid",
            (json_int_t)process->parent_pid, "command", json_text(process->command), "executable",
            json_text(process->executable), "host", json_text(process->host), "ended",
            process_ending_name(process->ending), "exit_status",
            process->exit_status >= 0 ? json_integer(process->exit_status) : json_null(), "signal",
            process->signal ? json_integer(process->signal) : json_null(), "duration_ns",
            json_figure((double)(process->end_ns - process->start_ns)), "recorded",
            !process->is_unrecorded);
        json_object_set_new(row, "time", thread_time_json(process));
        json_object_set_new(row, "recorder_delay", delay_json(process));
        json_object_set_new(row, "memory", memory_json(process));
        json_array_append_new(list, add_metrics_of(row, profile, process, &process->tally));
        /* In a process's row, this key is its CPU clock. */
        json_object_set(row, "sampled_cpu_ns", json_object_get(row, "cpu_ns"));
        json_object_set_new(row, "cpu_ns",
                            json_figure(process->is_unrecorded ? NAN : (double)process->cpu_ns));
    }
    return list;
}

static json_t *threads_json(const struct profile *profile, enum metric by, size_t top)
{
    ranking threads = {0};
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        const struct thread *thread = &profile->threads.items[id];
        ranking_add(&threads, profile, by, (struct ranked){id, thread->name, &thread->tally, 0},
                    false);
    }
    ranking_finish(&threads, top);
    json_t *list = json_array();
    vec_each (ranked, &threads) {
        const struct thread *thread = &profile->threads.items[ranked->id];
        const struct process *process = &profile->processes.items[thread->process];
        json_t *row = json_pack("{so sI sI}", "name", json_text(thread->name), "tid",
                                (json_int_t)thread->tid, "pid", (json_int_t)process->pid);
        json_array_append_new(list, add_metrics_of(row, profile, process, &thread->tally));
    }
    vec_free(&threads);
    return list;
}

static json_t *functions_json(const struct profile *profile, enum metric by, size_t top)
{
    ranking functions = {0};
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        const struct function *function = &profile->functions.items[id];
        ranking_add(&functions, profile, by,
                    (struct ranked){id, function->name, function_total(profile, function), 0},
                    false);
    }
    leaks_finish_ranking(&functions, by, top);
    findings *hints = hints_find(profile);
    json_t *list = json_array();
    vec_each (ranked, &functions) {
        const struct function *function = &profile->functions.items[ranked->id];
        json_t *row =
            json_named_metrics(function->name, profile, function_total(profile, function));
        json_object_set_new(row, "self", json_add_metrics(json_object(), profile, &function->self));
        json_object_set_new(row, "module", json_text(function->module));
        json_object_set_new(row, "wrapper", json_boolean(function->wrapper));
        json_object_set_new(row, "hints", findings_json(&hints[ranked->id]));
        json_array_append_new(list, row);
    }
    hints_free(hints, profile);
    vec_free(&functions);
    return list;
}

json_t *stacks_json(const struct profile *profile, enum metric by, size_t top)
{
    ranking stacks = rank_stacks(profile, by);
    leaks_finish_ranking(&stacks, by, top);
    json_t *list = json_array();
    vec_each (stack, &stacks) {
        struct tally tally = compact_tally_expand(&profile->stacks.items[stack->id].tally);
        json_t *row = json_named_metrics(stack->name, profile, &tally);
        json_object_set_new(row, "stack",
                            json_stack(profile, profile->stacks.items[stack->id].node));
        json_array_append_new(list, row);
    }
    vec_free(&stacks);
    return list;
}

static json_t *size_classes_json(const struct profile *profile)
{
    unsigned end = HL_SIZE_CLASSES;
    while (end && tally_is_empty(&profile->size_classes[end - 1]))
        end--;
    json_t *list = json_array();
    for (unsigned size_class = 0; size_class < end; size_class++) {
        const struct tally *tally = &profile->size_classes[size_class];
        json_t *locks = json_array();
        vec_each (inside, &profile->class_locks)
            if (inside->size_class == size_class)
                json_array_append_new(
                    locks, json_drop_samples(json_named_metrics(
                               profile->locks.items[inside->lock].name, profile, &inside->tally)));
        json_t *row = json_pack(
            "{so so so so}", "min", json_figure((double)size_class_min(size_class)), "max",
            json_figure((double)size_class_max(size_class)), "share_pct",
            json_figure(metric_share_pct(profile, tally, &profile->totals, METRIC_ALLOCS)), "locks",
            locks);
        json_array_append_new(list, json_drop_samples(json_add_metrics(row, profile, tally)));
    }
    return list;
}

static void add_phases_and_segments(json_t *report, const struct profile *profile)
{
    json_t *phases = json_array(), *segments = json_array();
    vec_each (phase, &profile->phases) {
        json_t *row = json_named_metrics(phase->name, profile, &phase->tally);
        json_object_set_new(row, "duration_ns", json_figure((double)phase->duration_ns));
        json_array_append_new(phases, row);
    }
    vec_each (segment, &profile->segments) {
        json_t *row = json_named_metrics(segment->name, profile, &segment->tally);
        json_object_set_new(row, "duration_ns", json_figure((double)segment->duration_ns));
        json_object_set_new(row, "runs",
                            profile->unresolved ? json_null() : json_figure((double)segment->runs));
        json_array_append_new(segments, row);
    }
    json_object_set_new(report, "phases", phases);
    json_object_set_new(report, "segments", segments);
}

static json_t *tripwires_json(const struct profile *profile)
{
    json_t *list = json_array();
    vec_each (hit, &profile->tripwire_hits)
        json_array_append_new(
            list, json_pack("{so so so so so}", "name",
                            json_text(node_function(profile, node_site(profile, hit->node))->name),
                            "allocs", json_figure((double)hit->allocs), "bytes",
                            json_figure((double)hit->bytes), "contended",
                            json_figure((double)hit->contended), "stack",
                            json_stack(profile, hit->node)));
    return list;
}

static double combined_peak(const struct profile *profile)
{
    uint64_t bytes = profile->combined_rss_bytes;
    vec_each (process, &profile->processes)
        if (process->selected && profile->process_count == 1 && process->peak_rss_bytes > bytes)
            bytes = process->peak_rss_bytes;
    return bytes ? (double)bytes : NAN;
}

json_t *report_json(const struct profile *profile, const struct report_options *options)
{
    size_t top = options->top ? options->top : SIZE_MAX;
    json_t *report = json_document(profile);
    json_object_set_new(report, "deadlocks", deadlocks_json(profile));
    json_object_set_new(report, "processes", processes_json(profile));
    json_object_set_new(report, "totals",
                        json_add_metrics(json_object(), profile, &profile->totals));
    const struct process *highest = profile_peak_process(profile);
    json_object_set_new(report, "peak_pid", highest ? json_integer(highest->pid) : json_null());
    json_object_set_new(report, "combined_peak_rss_bytes", json_figure(combined_peak(profile)));
    json_object_set_new(report, "functions", functions_json(profile, options->by, top));
    json_object_set_new(report, "samples", samples_json(profile, top));
    json_object_set_new(report, "size_classes", size_classes_json(profile));
    json_object_set_new(report, "threads", threads_json(profile, options->by, top));
    add_phases_and_segments(report, profile);
    json_object_set_new(report, "tripwires", tripwires_json(profile));
    if (options->stacks)
        json_object_set_new(report, "stacks", stacks_json(profile, options->by, top));
    if (options->baseline) {
        struct report_options alone = *options;
        alone.baseline = NULL;
        json_object_set_new(report, "baseline", report_json(options->baseline, &alone));
    }
    return report;
}
