#include "model/limitations.h"

#include "model/lookup.h"
#include "model/memory_limitations.h"
#include "model/name_limitations.h"
#include "model/names.h"
#include "model/sample_limitations.h"
#include "trace/describe.h"

#include <stdarg.h>
#include <sys/param.h>
#include <time.h>

enum {
    NAMES_LISTED = 3,
    ALLOCATOR_NOTES = HL_NOTE_OWN_ALLOCATOR | HL_NOTE_ALLOCATOR_FIRST,
    LOSS_NOTES =
        HL_NOTE_STATIC | HL_NOTE_SETUID | HL_NOTE_FOREIGN | HL_NOTE_DLMOPEN | HL_NOTE_DEEPBIND,
};

/* The least delays by the recorder that are worth telling: alone, in all, and under a lock. */
enum { LONG_DELAY_NS = 50000000, MUCH_DELAY_NS = 20000000, MUCH_HOLDING_NS = 10000000 };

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

void limitation_mark_partial(struct profile *profile, unsigned condition, const char *reason)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (metric_table[metric].unmeasured & condition)
            profile->partial[metric] = reason;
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

/* Allocated. */
static char *roll_names(const struct roll *roll)
{
    char *names = xstrdup("");
    for (size_t i = 0; i < roll->listed; i++)
        text_append(&names, "%s%s", i ? ", " : "", roll->names[i]);
    text_append(&names, "%s", roll->has_more ? " and others" : "");
    return names;
}

/* Adds "NAMES`rest`", with a count if that says more than the names do. */
static void roll_report(struct profile *profile, const struct roll *roll, const char *id, bool loss,
                        const char *rest)
{
    if (!roll->count)
        return;
    char *names = roll_names(roll);
    if (roll->count > roll->listed)
        text_append(&names, " (%zu processes)", roll->count);
    limitation_add(profile, id, loss, "%s%s", names, rest);
    free(names);
}

static uint64_t program_key(const struct surveyed_image *image)
{
    return pool_index(image->process.executable);
}

static void add_note(const struct scope *scope, struct shortfalls *shortfalls, uint32_t note)
{
    struct profile *profile = scope->profile;
    /* By program, since a child may well allocate nothing through an allocator that hides nothing.
     */
    struct id_map wrapped = {0};
    vec_each (image, &scope->survey->images)
        if (image->notes & note & ALLOCATOR_NOTES && image->heap_seen)
            id_map_intern(&wrapped, program_key(image), 1);
    struct roll plain = {0}, wrappers = {0};
    vec_each (image, &scope->survey->images) {
        const struct process *process = scope_process(scope, image);
        if (image->notes & note && process->selected)
            roll_add(id_map_find(&wrapped, program_key(image)) ? &wrappers : &plain, process->name);
    }
    id_map_free(&wrapped);
    if (note & ALLOCATOR_NOTES && plain.count) {
        shortfalls->heapless_processes += plain.count;
        profile->hidden_heap =
            name_adopt(profile, xasprintf("%s%s", plain.names[0], process_note_text(note)));
    }
    if (note == HL_NOTE_GO && plain.count)
        profile->hidden_locks =
            name_adopt(profile, xasprintf("%s%s", plain.names[0], process_note_text(note)));
    if (!plain.count && !wrappers.count && scope->survey->run_notes & note)
        roll_add(&plain, scope_capture(scope)->command);
    roll_report(profile, &plain, process_note_id(note), note & LOSS_NOTES, process_note_text(note));
    if (wrappers.count)
        roll_report(profile, &wrappers, process_note_id(note), false,
                    process_note_wrapper_text(note));
}

static void add_unrecorded_launches(const struct scope *scope)
{
    struct roll rolls[HL_OBSTACLE_CAPTURE_FORBIDDEN + 1] = {0};
    vec_each (launch, &scope->survey->launches)
        if (!launch->recorded &&
            scope_process(scope, &scope->survey->images.items[launch->starter])->selected)
            roll_add(
                &rolls[launch->obstacle < COUNT_OF(rolls) ? launch->obstacle : HL_OBSTACLE_NONE],
                path_base_name(launch->path));
    /* In a running capture, one with nothing in its way may just be starting. */
    for (uint32_t obstacle = 0; obstacle < COUNT_OF(rolls); obstacle++)
        roll_report(scope->profile, &rolls[obstacle], "unrecorded",
                    obstacle || !scope->survey->capture->running, obstacle_text(obstacle));
}

static void add_delay(struct hl_delay *sum, const struct hl_delay *delay)
{
    sum->waited_ns += delay->waited_ns;
    sum->worked_ns += delay->worked_ns;
    sum->holding_ns += delay->holding_ns;
    sum->longest_ns = MAX(sum->longest_ns, delay->longest_ns);
}

static void add_attachment(const struct scope *scope, const struct process *process)
{
    time_t start = (time_t)(scope->survey->start_unix_ns / SECOND_NS);
    struct tm parts = {0};
    char when[32];
    gmtime_r(&start, &parts);
    strftime(when, sizeof when, "%F %T UTC", &parts);
    limitation_add(
        scope->profile, "attached", false,
        "%s was attached to at %s, and counts from then: earlier blocks, holds and waits "
        "are in no figure%s.",
        process->name, when,
        process->ending == PROCESS_DETACHED ? ". Live at exit means live at the detach" : "");
}

static void add_silent_attachments(struct profile *profile)
{
    vec_each (process, &profile->processes)
        if (process->selected && process->is_attached && !process->tally.sums[SUM_ALLOCS] &&
            profile->is_of_whole_processes && !process->sample_bytes)
            limitation_add(profile, "attached-silent", false,
                           "No allocation of %s was seen. If its RSS grows, a loop that was "
                           "already running may "
                           "have malloc's address in a register; use `heaplock record`.",
                           process->name);
}

static void add_endings(const struct scope *scope, struct shortfalls *shortfalls)
{
    struct profile *profile = scope->profile;
    struct roll killed = {0}, vanished = {0}, running = {0};
    vec_each (image, &scope->survey->images) {
        const struct process *process = scope_process(scope, image);
        if (!process->selected || process->is_unrecorded)
            continue;
        const char *name = process->name;
        if (process->is_attached)
            add_attachment(scope, process);
        if (process->ending == PROCESS_KILLED)
            roll_add(process->signal ? &killed : &vanished, name);
        if (process->ending == PROCESS_RUNNING)
            roll_add(&running, name);
        if (image->summary.failure)
            limitation_add(profile, "stopped", true,
                           "Recording of %s stopped early, because %s. Later events are missing, "
                           "so leaks are overstated.",
                           name, failure_text(image->summary.failure));
        for (int loss = 0; loss < HL_LOSS_KINDS; loss++)
            shortfalls->losses[loss] += image->summary.losses[loss];
        shortfalls->processes++;
        shortfalls->misses_blocking |= !(process->sight & HL_SEES_BLOCKING);
        add_delay(&shortfalls->delay, &process->delay);
        if (process->sample_bytes > profile->sample_bytes)
            profile->sample_bytes = process->sample_bytes;
        if (process->lock_sample_period > profile->lock_sample_period)
            profile->lock_sample_period = process->lock_sample_period;
        profile->has_untimed_holds |= image->notes & HL_NOTE_ESTIMATED_HOLDS;
    }
    roll_report(profile, &killed, "killed", false,
                ": killed by a signal. Counts include the last event; what it had then "
                "counts as live at exit.");
    roll_report(profile, &vanished, "killed", false,
                ": killed by a signal, or ended by a raw exit system call, which looks the same. "
                "Counts include the last event; what it had then counts as live at exit.");
    roll_report(profile, &running, "running", false,
                ": still running. Figures are those so far, and live at exit means live now.");
}

void limitations_add_capture(const struct scope *scope, struct shortfalls *shortfalls)
{
    struct profile *profile = scope->profile;
    const struct capture *capture = scope->survey->capture;
    vec_each (loss, &capture->losses)
        limitation_add(profile, "damaged", true, "%s", *loss);
    for (uint32_t note = 1; note <= HL_NOTE_LAST; note <<= 1)
        add_note(scope, shortfalls, note);
    shortfalls->duration_ns += scope_capture(scope)->end_ns - scope_capture(scope)->start_ns;
    bool has_image = scope->survey->images.count && scope->survey->images.items[0].file;
    if (!has_image && profile->complete)
        limitation_add(profile, "empty", true,
                       "%s holds no process: the program never loaded the recorder.",
                       capture->path);
    add_endings(scope, shortfalls);
    if (!selection_uses(scope->selection, SELECT_PID))
        profile->combined_rss_bytes =
            MAX(profile->combined_rss_bytes, scope->survey->combined_rss_bytes);
    add_unrecorded_launches(scope);
    sample_limitations_add_capture(scope, shortfalls);
    if (capture->runs > 1)
        limitation_add(profile, "runs", false,
                       "%s holds %u runs, added together, because HEAPLOCK_OUT named it again. Set "
                       "HEAPLOCK_FORCE=1 to replace it instead.",
                       capture->path, capture->runs);
    const char *const *sentences = NULL;
    size_t count = scope->has_stacks ? symbols_limitations(scope->survey->symbols, &sentences) : 0;
    for (size_t i = 0; i < count; i++)
        limitation_add(profile, "symbols", false, "%s", sentences[i]);
}

static void add_counted_losses(struct profile *profile, const struct shortfalls *shortfalls)
{
    static const char *const texts[HL_LOSS_KINDS] = {
        [HL_LOSS_EVENTS] = "events were dropped: they came from a signal handler that interrupted "
                           "the recorder, or while a thread was stopped inside it.",
        [HL_LOSS_HOLDS] = "holds were not timed: too many locks were held at once.",
        [HL_LOSS_CONTEXTS] = "times there was no id left for a thread or lock; those events are "
                             "counted as unknown.",
        [HL_LOSS_NAMES] = "calls to the C API were ignored: too many names, or segments nested too "
                          "deep.",
        [HL_LOSS_LEFT_WAITS] = "waits were left by longjmp, and are not counted.",
        [HL_LOSS_UNSEEN_FREES] = "blocks were freed by calls that are not hooked; each counts as "
                                 "live until its address was reused.",
    };
    for (int loss = 0; loss < HL_LOSS_KINDS; loss++)
        if (texts[loss] && shortfalls->losses[loss])
            limitation_add(profile, "losses", loss == HL_LOSS_EVENTS, "%s %s",
                           format_count((double)shortfalls->losses[loss]).text, texts[loss]);
}

static void add_recorder_delay(struct profile *profile, const struct shortfalls *shortfalls)
{
    const struct hl_delay *delay = &shortfalls->delay;
    bool slowed = delay->waited_ns >= MAX(MUCH_DELAY_NS, shortfalls->duration_ns / 100);
    bool made_wait =
        shortfalls->wait_ns && delay->holding_ns >= MAX(MUCH_HOLDING_NS, shortfalls->wait_ns / 20);
    /* Sampling keeps track of few holds. */
    if (delay->longest_ns >= LONG_DELAY_NS || slowed || made_wait)
        limitation_add(profile, "delay", false,
                       "The recorder delayed threads by %s in all, at most %s at a time, %s%s of "
                       "it while they held a lock.",
                       format_ns((double)delay->waited_ns + (double)delay->worked_ns).text,
                       format_ns((double)delay->longest_ns).text,
                       profile->sample_bytes ? "at least " : "",
                       format_ns((double)delay->holding_ns).text);
}

static void add_stack_shortfall(struct profile *profile, const char *pseudo_frame, const char *rest)
{
    struct tally total = function_total_sums(profile, profile_find_function(profile, pseudo_frame));
    double events = (double)total.sums[SUM_ALLOCS] + (double)total.sums[SUM_ACQUISITIONS];
    if (events > 0)
        limitation_add(profile, "stacks", false, "%s events %s, shown as %s.",
                       format_count(events).text, rest, pseudo_frame);
}

static void add_open_waits(struct profile *profile)
{
    struct roll awaited = {0};
    long long threads = 0;
    vec_each (lock, &profile->locks) {
        if (lock->untimed_waits > 0)
            limitation_add(profile, "blocked", false,
                           "%lld thread(s) were still waiting for %s at the end; that wait is not "
                           "counted.",
                           (long long)lock->untimed_waits, lock->short_name);
        if (lock->open_waits)
            roll_add(&awaited, lock == profile->locks.items ? "a lock" : lock->short_name);
        threads += lock->open_waits;
    }
    if (profile->deadlocked.count)
        limitation_add(profile, "deadlock", false,
                       "Deadlock: %zu thread(s) can never go on; `heaplock locks` shows where.",
                       profile->deadlocked.count);
    if (!threads)
        return;
    char *names = roll_names(&awaited);
    limitation_add(
        profile, "blocked", false,
        "%lld thread(s) were still waiting for %s at the end; each wait counts up to then.",
        threads, names);
    free(names);
}

static bool selects_only_wait_only_locks(const struct profile *profile)
{
    size_t selected = 0, wait_only = 0;
    vec_each (lock, &profile->locks) {
        selected += !tally_is_empty(&lock->tally);
        wait_only += !tally_is_empty(&lock->tally) && lock_kind_is_wait_only(lock->kind);
    }
    return selected && wait_only == selected;
}

static void mark_unmeasured(struct profile *profile, const struct selection *selection,
                            const struct shortfalls *shortfalls, unsigned conditions)
{
    bool by_lock = selection_uses(selection, SELECT_LOCK), sampled = profile->sample_bytes;
    conditions |= (filter_has_range(selection->filter) ? IF_RANGE : 0) | (by_lock ? IF_LOCK : 0) |
                  (sampled ? IF_SAMPLED : 0) | (by_lock && sampled ? IF_LOCK_AND_SAMPLED : 0) |
                  (shortfalls->misses_blocking ? IF_BLOCKING_UNSEEN : 0) |
                  (selection->filter->sizes.count ? IF_SIZE : 0);
    bool holds_unseen = by_lock && selects_only_wait_only_locks(profile);
    bool locks_unseen = profile->hidden_locks && !by_lock && !shortfalls->wait_ns;
    bool heap_hidden =
        shortfalls->processes && shortfalls->heapless_processes >= shortfalls->processes;
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        profile->unmeasured[metric] =
            !profile->processes.count || profile->unresolved ||
            (heap_hidden && metric_table[metric].domain == DOMAIN_HEAP) ||
            (holds_unseen && metric_needs_holds(metric)) ||
            (locks_unseen && metric_table[metric].base == METRIC_WAIT_NS) ||
            metric_table[metric].unmeasured & conditions;
    bool has_only_samples = false;
    vec_each (process, &profile->processes)
        has_only_samples |= process->selected && !shortfalls->processes;
    vec_each (pattern, &selection->filter->patterns[SELECT_FOCUS])
        has_only_samples |= profile->samples.period_ns && function_is_hooked(*pattern);
    if (has_only_samples)
        profile_keep_only_samples(profile);
}

void limitations_add_last(struct profile *profile, const struct selection *selection,
                          const struct shortfalls *shortfalls)
{
    add_counted_losses(profile, shortfalls);
    add_recorder_delay(profile, shortfalls);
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
    add_open_waits(profile);
    add_silent_attachments(profile);
    name_limitations_add(profile);
    add_stack_shortfall(profile, "[frames omitted]", "had a stack so deep that it lost its middle");
    add_stack_shortfall(profile, UNKNOWN_CODE_NAME,
                        "have a stack that ends early, in code without unwind tables");
    unsigned conditions = memory_limitations_add(
        profile, filter_has_range(selection->filter) ? 0 : shortfalls->suppressed_bytes);
    conditions |= sample_limitations_add(profile, shortfalls);
    selection_list_unmatched(selection, profile);
    mark_unmeasured(profile, selection, shortfalls, conditions);
}
