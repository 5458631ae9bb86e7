#include "model/range.h"

#include "model/limitations.h"
#include "model/names.h"

#include <sys/param.h>

/* Takes the reason. */
static void leave_unresolved(struct profile *profile, char *reason)
{
    const char *text = name_adopt(profile, reason);
    limitation_add(profile, "unresolved", false, "%s", text);
    profile->unresolved = profile->unresolved ?: text;
}

static struct short_text format_time(const struct profile_capture *capture, uint64_t time_ns)
{
    return format_ns((double)(time_ns - capture->start_ns));
}

static bool has_recorded_time(const struct scope *scope)
{
    const struct profile_capture *capture = scope_capture(scope);
    vec_each (image, &scope->survey->images) {
        uint64_t to_ns = MIN(capture->to_ns, survey_alive_until_ns(scope->survey, &image->process));
        vec_each (stretch, &image->stretches)
            if (scope_process(scope, image)->selected && stretch->recording && !stretch->failed &&
                scope->phases[stretch->phase].selected &&
                MAX(stretch->start_ns, capture->from_ns) < MIN(stretch->end_ns, to_ns))
                return true;
    }
    return false;
}

/* Of a tick, or of the last one merged into it. With a range, each tick is a run. */
static uint64_t last_start_ns(const struct surveyed_image *image, uint32_t tick)
{
    uint64_t start_ns = image->tick_runs.items[tick].start_ns;
    const struct merged_time *merged = merged_time_at(&image->merged, start_ns);
    return merged ? merged->last_ns : start_ns;
}

/* If no tick starts in the range: the interval of one that starts before it and may reach into it.
 * Otherwise 0. */
static uint64_t enclosing_interval_ns(const struct scope *scope)
{
    uint64_t from_ns = scope_capture(scope)->from_ns, interval_ns = 0;
    vec_each (image, &scope->survey->images) {
        const struct process *process = scope_process(scope, image);
        if (!process->selected)
            continue;
        struct tick_range ticks = scope_ticks(scope, image);
        if (ticks.end > ticks.first)
            return 0;
        if (ticks.first && from_ns - last_start_ns(image, ticks.first - 1) < process->interval_ns &&
            from_ns < survey_alive_until_ns(scope->survey, process))
            interval_ns = process->interval_ns;
    }
    return interval_ns;
}

static bool check_stalls(const struct scope *scope, const char *option, const char *text,
                         uint64_t time_ns)
{
    const struct profile_capture *capture = scope_capture(scope);
    vec_each (image, &scope->survey->images) {
        const struct stall *stall =
            process_stall_at(scope->profile, scope_process(scope, image), time_ns);
        if (!stall)
            continue;
        bool ended = stall->end_ns < UINT64_MAX;
        leave_unresolved(
            scope->profile,
            xasprintf(
                "%s %s cannot be resolved in %s: `record` was stopped or starved from %s %s%s, so "
                "events cannot be placed within that time. Choose a range that holds all of it "
                "or none.",
                option, text, capture->path, format_time(capture, stall->start_ns).text,
                ended ? "to " : "on", ended ? format_time(capture, stall->end_ns).text : ""));
        return false;
    }
    return true;
}

static void note_widening(struct profile *profile, const struct profile_capture *capture)
{
    const char *text = name_adopt(
        profile,
        xasprintf(
            "The range was widened: figures are for %s to %s, since %s was folded and has "
            "that time only in coarse intervals. Use marks or snapshots, which stay exact, or "
            "a longer --keep.",
            format_time(capture, MAX(capture->from_ns, capture->start_ns)).text,
            format_time(capture, MIN(capture->to_ns, capture->end_ns)).text, capture->path));
    limitation_add(profile, "coarse", false, "%s", text);
    profile->widened = profile->widened ?: text;
}

bool range_check(const struct scope *scope, bool may_cut_stalls)
{
    const struct filter *filter = scope->selection->filter;
    const struct profile_capture *capture = scope_capture(scope);
    bool from_timed = filter->from && !capture->from_named,
         to_timed = filter->to && !capture->to_named, recorded = has_recorded_time(scope);
    if (capture->is_widened)
        note_widening(scope->profile, capture);
    if (!may_cut_stalls &&
        ((from_timed && !check_stalls(scope, "--from", filter->from, capture->from_ns)) ||
         (to_timed && !check_stalls(scope, "--to", filter->to, capture->to_ns))))
        return recorded;
    uint64_t interval_ns = from_timed && recorded ? enclosing_interval_ns(scope) : 0;
    if (capture->from_ns > capture->end_ns)
        limitation_add(scope->profile, "empty_range", false,
                       "--from %s selects nothing: %s is only %s long", filter->from, capture->path,
                       format_time(capture, capture->end_ns).text);
    else if (MIN(capture->to_ns, capture->end_ns) - capture->from_ns < interval_ns)
        leave_unresolved(
            scope->profile,
            xasprintf("The range cannot be resolved: it lies within one of the %s intervals of %s. "
                      "Widen it, use marks, or record with a shorter --interval.",
                      format_ns((double)interval_ns).text, capture->path));
    return recorded;
}

void range_refuse_unrecorded(struct profile *profile)
{
    if (!profile->unresolved)
        leave_unresolved(
            profile, xstrdup("The range holds no recorded time: what is selected was not running "
                             "then, or recording was paused or had stopped. Choose another; "
                             "`heaplock timeline` shows what was recorded."));
}
