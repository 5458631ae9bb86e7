/* Events are placed only by their tick, so some ranges cannot be resolved. Summing the ticks that
 * start in those would give 0, or some other time's figures. */
#include "model/loader.h"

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

void range_end_image(struct loader *loader)
{
    const struct image_state *image = &loader->image;
    const struct process *process = loader_process(loader, image->surveyed);
    uint64_t from_ns = loader_capture(loader)->from_ns;
    loader->capture.has_tick |= image->end_tick > image->first_tick;
    if (image->first_tick && from_ns - image->earlier_tick_ns < process->interval_ns &&
        from_ns < loader_alive_until_ns(loader, process))
        loader->capture.overlapping_interval_ns = process->interval_ns;
}

static bool check_stalls(struct loader *loader, const char *option, const char *text,
                         uint64_t time_ns)
{
    const struct profile_capture *capture = loader_capture(loader);
    vec_each (image, &loader->capture.images) {
        const struct stall *stall =
            process_stall_at(loader->profile, loader_process(loader, image), time_ns);
        if (!stall)
            continue;
        bool ended = stall->end_ns < UINT64_MAX;
        leave_unresolved(
            loader->profile,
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

void range_end_capture(struct loader *loader)
{
    const struct filter *filter = loader->filter;
    const struct capture_state *state = &loader->capture;
    const struct profile_capture *capture = loader_capture(loader);
    bool from_timed = filter->from && !capture->from_named,
         to_timed = filter->to && !capture->to_named;
    loader->shortfalls.has_recorded_time |= state->has_recorded_time;
    if (!loader->may_cut_stalls &&
        ((from_timed && !check_stalls(loader, "--from", filter->from, capture->from_ns)) ||
         (to_timed && !check_stalls(loader, "--to", filter->to, capture->to_ns))))
        return;
    if (capture->from_ns > capture->end_ns)
        limitation_add(loader->profile, "empty_range", false,
                       "--from %s selects nothing: %s is only %s long", filter->from, capture->path,
                       format_time(capture, capture->end_ns).text);
    else if (from_timed && state->has_recorded_time && !state->has_tick &&
             MIN(capture->to_ns, capture->end_ns) - capture->from_ns <
                 state->overlapping_interval_ns)
        leave_unresolved(
            loader->profile,
            xasprintf("The range cannot be resolved: it lies within one of the %s intervals of %s. "
                      "Widen it, use marks, or record with a shorter --interval.",
                      format_ns((double)state->overlapping_interval_ns).text, capture->path));
}

void range_end_load(struct loader *loader)
{
    const struct filter *filter = loader->filter;
    if ((filter->from || filter->to) && !loader->shortfalls.has_recorded_time &&
        !loader->profile->unresolved)
        leave_unresolved(
            loader->profile,
            xstrdup("The range holds no recorded time: what is selected was not running "
                    "then, or recording was paused or had stopped. Choose another; "
                    "`heaplock timeline` shows what was recorded."));
}
