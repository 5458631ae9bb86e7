/* Says what a profile's figures do not cover, and marks the metrics that were not measured. */
#include "model/loader.h"

#include "trace/describe.h"

#include <stdarg.h>

enum { NAMES_LISTED = 3 };

#define METRIC_BIT(metric) (UINT32_C(1) << (metric))
#define LEAK_METRICS (METRIC_BIT(METRIC_LEAKED_BYTES) | METRIC_BIT(METRIC_LEAKED_ALLOCS))
#define LOCKED_METRICS (METRIC_BIT(METRIC_LOCKED_ALLOCS) | METRIC_BIT(METRIC_LOCKED_BYTES))

/* Counts things, and lists the first few distinct names. */
struct roll {
    size_t count, listed;
    const char *names[NAMES_LISTED];
    bool has_more;
};

void limitation_add(struct profile *profile, const char *id, bool loss, const char *format, ...)
{
    char *formatted = NULL;
    FORMAT_ARGUMENTS(formatted, format);
    const char *text = name_adopt(profile, formatted);
    profile->complete &= !loss;
    vec_each (known, &profile->limitations)
        if (known->text == text)
            return;
    vec_push(&profile->limitations, (struct limitation){id, text, loss});
}

static void roll_add(struct roll *roll, const char *name)
{
    roll->count++;
    for (size_t i = 0; i < roll->listed; i++)
        if (strcmp(roll->names[i], name) == 0)
            return;
    roll->has_more = roll->listed == NAMES_LISTED;
    if (!roll->has_more)
        roll->names[roll->listed++] = name;
}

/* Adds "NAMES`rest`", with a count if that says more than the names do. */
static void roll_report(struct profile *profile, const struct roll *roll, const char *id, bool loss,
                        const char *rest)
{
    if (!roll->count)
        return;
    char *names = xstrdup("");
    for (size_t i = 0; i < roll->listed; i++)
        text_append(&names, "%s%s", i ? ", " : "", roll->names[i]);
    if (roll->count > roll->listed)
        text_append(&names, "%s (%zu processes)", roll->has_more ? " and others" : "", roll->count);
    limitation_add(profile, id, loss, "%s%s", names, rest);
    free(names);
}

static void add_notes(struct loader *loader)
{
    for (uint32_t note = 1; note <= HL_NOTE_FOREIGN; note <<= 1) {
        struct roll roll = {0};
        vec_each (image, &loader->capture.images)
            if (image->notes & note && loader_process(loader, image)->selected)
                roll_add(&roll, path_base_name(loader_process(loader, image)->executable));
        if (!roll.count && loader->capture.run_notes & note)
            roll_add(&roll, loader_capture(loader)->command);
        roll_report(loader->profile, &roll, process_note_id(note),
                    note & (HL_NOTE_STATIC | HL_NOTE_SETUID | HL_NOTE_FOREIGN),
                    process_note_text(note));
    }
}

static void add_unrecorded_launches(struct loader *loader)
{
    struct capture_state *state = &loader->capture;
    struct id_map pids = {0};
    VEC(uint64_t) last_starts = {0};
    vec_each (image, &state->images) {
        const struct process *process = loader_process(loader, image);
        uint32_t slot = id_map_intern(&pids, process->pid, (uint32_t)pids.count + 1);
        vec_extend_to(&last_starts, slot);
        last_starts.items[slot - 1] = process->start_ns;
    }
    struct roll roll = {0};
    vec_each (launch, &state->launches) {
        uint32_t slot = id_map_find(&pids, launch->pid);
        if (!slot || !last_starts.items || last_starts.items[slot - 1] < launch->time_ns)
            roll_add(&roll, path_base_name(launch->path));
    }
    /* In a running capture it may just be starting. */
    roll_report(loader->profile, &roll, "unrecorded", !state->capture->running,
                ": started but not recorded, so its events are missing. A static or setuid program "
                "cannot be recorded, nor one whose user cannot read the library or write the "
                "capture.");
    vec_free(&last_starts);
    id_map_free(&pids);
}

static void add_endings(struct loader *loader)
{
    struct profile *profile = loader->profile;
    struct roll killed = {0}, running = {0};
    vec_each (image, &loader->capture.images) {
        const struct process *process = loader_process(loader, image);
        if (!process->selected)
            continue;
        const char *name = path_base_name(process->executable);
        if (process->ending == PROCESS_KILLED)
            roll_add(&killed, name);
        if (process->ending == PROCESS_RUNNING)
            roll_add(&running, name);
        if (image->summary.failure)
            limitation_add(profile, "stopped", true,
                           "Recording of %s stopped early, because %s. Later events are missing, "
                           "so leaks are overstated.",
                           name, failure_text(image->summary.failure));
        for (int loss = 0; loss < HL_LOSS_KINDS; loss++)
            loader->shortfalls.losses[loss] += image->summary.losses[loss];
        loader->shortfalls.processes++;
        loader->shortfalls.heapless_processes +=
            (image->notes | loader->capture.run_notes) & HL_NOTE_OWN_ALLOCATOR &&
            !image->peaks.point.bytes;
        if (process->sample_bytes > profile->sample_bytes)
            profile->sample_bytes = process->sample_bytes;
        if (process->lock_sample_period > profile->lock_sample_period)
            profile->lock_sample_period = process->lock_sample_period;
    }
    roll_report(profile, &killed, "killed", false,
                ": killed by a signal. Counts include the last event; whatever was live then "
                "counts as leaked.");
    roll_report(profile, &running, "running", false,
                ": still running. Figures are those so far, and leaked means live now.");
}

void limitations_add_capture(struct loader *loader)
{
    struct profile *profile = loader->profile;
    const struct capture *capture = loader->capture.capture;
    vec_each (loss, &capture->losses)
        limitation_add(profile, "damaged", true, "%s", *loss);
    add_notes(loader);
    if (!loader->capture.images.count && profile->complete)
        limitation_add(profile, "empty", true,
                       "%s holds no process: the program never loaded the recorder.",
                       capture->path);
    add_endings(loader);
    add_unrecorded_launches(loader);
    if (capture->runs > 1)
        limitation_add(profile, "runs", false,
                       "%s holds %u runs, added together, because HEAPLOCK_OUT named it again. Set "
                       "HEAPLOCK_FORCE=1 to replace it instead.",
                       capture->path, capture->runs);
    const char *const *sentences = NULL;
    size_t count =
        loader->capture.symbols ? symbols_limitations(loader->capture.symbols, &sentences) : 0;
    for (size_t i = 0; i < count; i++)
        limitation_add(profile, "symbols", false, "%s", sentences[i]);
}

static void add_counted_losses(struct loader *loader)
{
    static const char *const texts[HL_LOSS_KINDS] = {
        [HL_LOSS_EVENTS] = "events were dropped: they came from a signal handler that interrupted "
                           "the recorder, or while a thread was stopped inside it.",
        [HL_LOSS_HOLDS] = "holds were not timed: too many locks were held at once.",
        [HL_LOSS_CONTEXTS] = "times there was no id left for a thread or lock; those events are "
                             "counted as unknown.",
        [HL_LOSS_NAMES] = "calls to the C API were ignored: too many names, or segments nested too "
                          "deep.",
        [HL_LOSS_UNSEEN_FREES] = "blocks were freed by calls that are not hooked; each counts as "
                                 "live until its address was reused.",
    };
    for (int loss = 0; loss < HL_LOSS_KINDS; loss++)
        if (texts[loss] && loader->shortfalls.losses[loss])
            limitation_add(loader->profile, "losses", loss == HL_LOSS_EVENTS, "%s %s",
                           format_count((double)loader->shortfalls.losses[loss]).text, texts[loss]);
}

static void add_stack_shortfall(struct profile *profile, const char *pseudo_frame, const char *rest)
{
    const struct function *function = profile_find_function(profile, pseudo_frame);
    double events = !function ? 0
                              : (double)function->total.sums[SUM_ALLOCS] +
                                    (double)function->total.sums[SUM_ACQUISITIONS];
    if (events > 0)
        limitation_add(profile, "stacks", false, "%s events %s, shown as %s.",
                       format_count(events).text, rest, pseudo_frame);
}

static void mark_unmeasured(struct loader *loader)
{
    struct profile *profile = loader->profile;
    const struct shortfalls *shortfalls = &loader->shortfalls;
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (!profile->processes.count ||
            (shortfalls->processes && shortfalls->heapless_processes == shortfalls->processes &&
             (!metric_table[metric].about_locks || METRIC_BIT(metric) & LOCKED_METRICS)))
            profile->unmeasured |= METRIC_BIT(metric);
    /* A free says which stack allocated the block, but not when, nor under which lock. */
    if (loader->filter->from || loader->filter->to)
        profile->unmeasured |= LEAK_METRICS;
    if (selection_uses(loader, SELECT_LOCK))
        profile->unmeasured |= LEAK_METRICS | METRIC_BIT(METRIC_PEAK_BYTES) |
                               METRIC_BIT(METRIC_TEMPORARY_ALLOCS) |
                               METRIC_BIT(METRIC_GROWTH_BYTES);
    if (profile->sample_bytes)
        profile->unmeasured |= LOCKED_METRICS;
    if (profile->sample_bytes && selection_uses(loader, SELECT_LOCK))
        profile->unmeasured |= METRIC_BIT(METRIC_ALLOCS) | METRIC_BIT(METRIC_BYTES) |
                               METRIC_BIT(METRIC_ALLOC_SHARE_PCT) | METRIC_BIT(METRIC_REALLOCS);
}

void limitations_add_last(struct loader *loader)
{
    struct profile *profile = loader->profile;
    add_counted_losses(loader);
    if (profile->recorded_ns < profile->duration_ns)
        limitation_add(profile, "paused", false,
                       "Recording was paused for %s of %s. Blocks allocated meanwhile are in no "
                       "figure, the peak and leaks included.",
                       format_ns((double)(profile->duration_ns - profile->recorded_ns)).text,
                       format_ns((double)profile->duration_ns).text);
    if (profile->sample_bytes)
        limitation_add(profile, "sampled", false,
                       "Sampled about every %s: heap figures, acquisitions and hold times are "
                       "estimates. Every wait was timed.",
                       format_bytes((double)profile->sample_bytes).text);
    vec_each (lock, &profile->locks)
        if (lock->blocked_threads > 0)
            limitation_add(profile, "blocked", false,
                           "%lld thread(s) were still waiting for %s at the end; that wait is not "
                           "counted.",
                           (long long)lock->blocked_threads, lock->name);
    add_stack_shortfall(profile, "[frames omitted]", "had over 2,048 frames and lost the middle");
    add_stack_shortfall(profile, "[unknown]",
                        "have a stack that ends early, in code without unwind tables");
    selection_list_unmatched(loader);
    mark_unmeasured(loader);
}
