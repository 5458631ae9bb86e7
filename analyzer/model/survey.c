/* The first reading of a capture: its processes and threads, and how and when each ended. */
#include "model/loader.h"

#include "trace/describe.h"

#include <sys/wait.h>

struct image_survey {
    struct loader *loader;
    struct surveyed_image image;
    bool started;
    text_list names;
    struct stretch stretch; /* the open one */
    struct peak_search peak;
    struct lock_survey locks;
};

static void raise_to(uint64_t *value, uint64_t other)
{
    if (other > *value)
        *value = other;
}

static double available_cpus(const struct process_record *record)
{
    double quota = record->quota_millicpus / 1000.0;
    return quota > 0 && quota < record->cpus ? quota : record->cpus;
}

static void take_process(struct image_survey *survey, const struct process_record *record)
{
    struct loader *loader = survey->loader;
    struct profile *profile = loader->profile;
    bool by_id = selection_admits_number(loader, SELECT_PID, record->pid);
    bool by_file = selection_admits(loader, SELECT_PID, path_base_name(record->executable.bytes));
    bool by_word = selection_admits(loader, SELECT_PID, path_base_name(record->arguments.bytes));
    survey->started = true;
    survey->image.process = (uint32_t)profile->processes.count;
    survey->image.first_thread = (uint32_t)profile->threads.count;
    survey->image.notes = record->notes;
    survey->image.last_seen_ns = record->start_ns;
    survey->stretch = (struct stretch){
        .start_ns = record->start_ns, .process = survey->image.process, .recording = true};
    vec_push(&profile->processes,
             (struct process){
                 .capture = loader->capture.index,
                 .serial = survey->image.image->serial,
                 .pid = record->pid,
                 .parent_pid = record->parent_pid,
                 .pid_namespace = record->pid_namespace,
                 .selected = loader->only_serial
                                 ? *loader->only_serial == survey->image.image->serial
                                 : by_id || by_file || by_word,
                 .forked = record->origin == HL_ORIGIN_FORK,
                 .host = name_intern(profile, record->host.bytes)->text,
                 .executable = name_intern(profile, record->executable.bytes)->text,
                 .command = name_adopt(profile, command_line(record->arguments)),
                 .start_ns = record->start_ns,
                 .interval_ns = record->interval_ns,
                 .cpus = available_cpus(record),
                 .sample_bytes = record->sample_bytes,
                 .lock_sample_period = record->lock_sample_period,
                 .exit_status = -1,
             });

    struct profile_capture *capture = loader_capture(loader);
    if (!capture->start_ns || record->start_ns < capture->start_ns)
        capture->start_ns = record->start_ns;
    if (!capture->start_unix_ns && record->start_unix_ns)
        capture->start_unix_ns = record->start_unix_ns - (record->start_ns - capture->start_ns);
}

static void take_thread_record(struct image_survey *survey, const struct record *record)
{
    struct profile *profile = survey->loader->profile;
    uint32_t before_first = survey->image.first_thread - 1;
    if (record->tag == HL_RECORD_THREAD)
        vec_push(&profile->threads,
                 (struct thread){.process = survey->image.process,
                                 .tid = record->thread.tid,
                                 .name = name_intern(profile, record->thread.name.bytes)->text,
                                 .start_ns = record->thread.time_ns});
    else if (record->tag == HL_RECORD_THREAD_NAME && record->thread_name.thread)
        profile->threads.items[before_first + record->thread_name.thread].name =
            name_intern(profile, record->thread_name.name.bytes)->text;
    else if (record->tag == HL_RECORD_THREAD_END && record->thread_end.thread)
        profile->threads.items[before_first + record->thread_end.thread].end_ns =
            record->thread_end.time_ns;
}

static void end_stretch(struct image_survey *survey, uint64_t time_ns)
{
    raise_to(&time_ns, survey->stretch.start_ns);
    survey->stretch.end_ns = time_ns;
    if (time_ns > survey->stretch.start_ns)
        vec_push(&survey->loader->capture.stretches, survey->stretch);
    survey->stretch.start_ns = time_ns;
}

static void add_named_time(struct loader *loader, const char *name, uint64_t time_ns)
{
    if (*name && (loader->filter->from || loader->filter->to))
        vec_push(&loader->capture.named_times,
                 (struct named_time){name_intern(loader->profile, name)->text, time_ns});
}

static uint32_t marked_phase(struct image_survey *survey, const struct record *record)
{
    if (record->tag != HL_RECORD_MARK || !record->mark.name)
        return 0;
    const char *name = survey->names.items[record->mark.name - 1];
    return *name ? phase_intern(survey->loader->profile, name) : 0;
}

static void take_launch(struct loader *loader, uint32_t starter, const struct launch_record *record)
{
    struct capture_state *state = &loader->capture;
    if (!record->failed) {
        vec_push(&state->launches,
                 (struct launch){.time_ns = record->time_ns,
                                 .pid = record->pid,
                                 .obstacle = record->obstacle,
                                 .starter = starter,
                                 .path = name_intern(loader->profile, record->path.bytes)->text});
        return;
    }
    for (size_t i = state->launches.count;
         i-- > 0 && state->launches.items[i].starter == starter;) {
        if (state->launches.items[i].pid == record->pid) {
            state->launches.items[i] = state->launches.items[--state->launches.count];
            return;
        }
    }
}

static void take_for_peak(void *context, const struct record *record)
{
    struct image_survey *survey = context;
    if (record->tag == HL_RECORD_NAME)
        vec_push(&survey->names, name_intern(survey->loader->profile, record->name.bytes)->text);
    peak_search_take(survey->loader, &survey->peak, record, marked_phase(survey, record));
}

static void take_image_record(void *context, const struct record *record)
{
    struct image_survey *survey = context;
    struct loader *loader = survey->loader;
    struct surveyed_image *image = &survey->image;
    if (record->tag == HL_RECORD_PROCESS)
        take_process(survey, &record->process);
    struct process *process = loader_process(loader, image);
    take_for_peak(survey, record);
    if (process->selected)
        take_thread_record(survey, record);
    if (loader->capture.symbols)
        lock_survey_take(loader, &survey->locks, image, record);

    switch (record->tag) {
    case HL_RECORD_THREAD:
        image->threads++;
        break;
    case HL_RECORD_TICK:
        image->ticks++;
        image->heap_seen |= record->tick.previous_peak_bytes > 0;
        image->last_tick_ns = record->tick.time_ns;
        image->self_timed_ns =
            record->tick.self_timed ? image->self_timed_ns ?: record->tick.time_ns : 0;
        raise_to(&process->cpu_ns, record->tick.cpu_ns);
        break;
    case HL_RECORD_SAMPLE:
        raise_to(&image->last_seen_ns, record->sample.time_ns);
        raise_to(&process->cpu_ns, record->sample.cpu_ns);
        break;
    case HL_RECORD_MARK:
        end_stretch(survey, record->mark.time_ns);
        survey->stretch.phase = marked_phase(survey, record);
        if (record->mark.name)
            add_named_time(loader, survey->names.items[record->mark.name - 1],
                           record->mark.time_ns);
        break;
    case HL_RECORD_SWITCH:
        end_stretch(survey, record->switched.time_ns);
        survey->stretch.recording = record->switched.recording;
        break;
    case HL_RECORD_LAUNCH:
        take_launch(loader, image->process, &record->launch);
        break;
    case HL_RECORD_SUMMARY:
        image->summary = record->summary;
        image->summary_lost = record->lost;
        image->notes |= (uint32_t)record->summary.notes;
        image->heap_seen |= record->summary.peak_bytes > 0;
        process->delay = record->summary.delay;
        process->delay_measured = !record->lost && image->image->version >= 2;
        raise_to(&image->last_seen_ns, survey->stretch.start_ns);
        if (record->summary.failure)
            image->failed_ns = image->last_tick_ns + process->interval_ns;
        end_stretch(survey, UINT64_MAX); /* cut to the process's end once that is known */
        break;
    default:
        break;
    }
}

static bool survey_image(struct loader *loader, struct capture_image *image, struct error *error)
{
    uint64_t wanted = ALL_RECORDS & ~RECORD_BIT(HL_RECORD_COUNTS);
    if (loader->totals_only)
        wanted &= ~RECORD_BIT(HL_RECORD_NODES);
    struct image_survey survey = {.loader = loader, .image = {.image = image}};
    bool read =
        image_read(loader->capture.capture, image, wanted, take_image_record, &survey, error);
    survey.image.peaks = peak_search_finish(&survey.peak);
    if (survey.started)
        vec_push(&loader->capture.images, survey.image);
    vec_free(&survey.names);
    lock_survey_free(&survey.locks);
    return read;
}

static int compare_serial(const void *serial, const void *image)
{
    uint32_t wanted = *(const uint32_t *)serial;
    uint32_t other = ((const struct surveyed_image *)image)->image->serial;
    return (wanted > other) - (wanted < other);
}

static void take_sample(struct loader *loader, const struct sample_record *sample)
{
    struct capture_state *state = &loader->capture;
    struct surveyed_image *image = state->images.count
                                       ? bsearch(&sample->serial, state->images.items,
                                                 state->images.count, sizeof *image, compare_serial)
                                       : NULL;
    if (!image)
        return;
    raise_to(&image->last_seen_ns, sample->time_ns);
    raise_to(&loader_process(loader, image)->cpu_ns, sample->cpu_ns);
}

/* What `record` saw belongs to the pid's last image, unless that went on to an unrecorded one. */
static void take_exit(struct loader *loader, const struct exit_record *exit)
{
    struct surveyed_image *last = NULL;
    raise_to(&loader_capture(loader)->end_ns, exit->time_ns);
    vec_each (image, &loader->capture.images)
        if (loader_process(loader, image)->pid == exit->pid &&
            pid_namespaces_match(loader_process(loader, image)->pid_namespace, exit->pid_namespace))
            last = image;
    if (!last || last->summary.ending == HL_ENDING_EXEC)
        return;
    struct process *process = loader_process(loader, last);
    int status = (int)exit->wait_status;
    process->end_ns = exit->time_ns;
    process->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    process->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void take_event(void *context, const struct record *record)
{
    struct loader *loader = context;
    if (record->tag == HL_RECORD_SAMPLE) {
        take_sample(loader, &record->sample);
    } else if (record->tag == HL_RECORD_EXIT) {
        take_exit(loader, &record->exit);
    } else if (record->tag == HL_RECORD_COMMAND) {
        add_named_time(loader, record->command.name.bytes, record->command.time_ns);
        raise_to(&loader_capture(loader)->end_ns, record->command.time_ns);
    } else if (record->tag == HL_RECORD_STALL) {
        vec_push(&loader->capture.stalls, record->stall);
    } else if (record->tag == HL_RECORD_RUN) {
        loader->capture.run_notes |= record->run.notes;
        loader_capture(loader)->command =
            name_adopt(loader->profile, command_line(record->run.arguments));
    }
}

static enum process_ending ending_of(const struct surveyed_image *image,
                                     const struct process *process, bool replaced)
{
    if (process->signal)
        return PROCESS_KILLED;
    if (image->summary.ending == HL_ENDING_EXIT || process->exit_status >= 0)
        return PROCESS_EXITED;
    if (replaced)
        return PROCESS_EXECED;
    if (image->image->alive)
        return PROCESS_RUNNING;
    if (image->summary.ending == HL_ENDING_EXEC)
        return PROCESS_EXECED;
    return image->summary_lost || image->summary.failure ? PROCESS_UNKNOWN : PROCESS_KILLED;
}

/* `replaced` is whether its process has a later image. */
static void settle_ending(struct loader *loader, struct surveyed_image *image, bool replaced)
{
    struct process *process = loader_process(loader, image);
    process->ending = ending_of(image, process, replaced);
    if (image->summary.ending == HL_ENDING_EXIT && !process->signal)
        process->exit_status = (int)(image->summary.exit_status & 0xff);
    if (image->summary.end_ns)
        process->end_ns = image->summary.end_ns;
    image->end_guessed = !process->end_ns;
    if (image->end_guessed) {
        /* With nothing seen after the last tick, all that is known is when its events ended by. */
        bool seen_later = image->last_seen_ns > image->last_tick_ns;
        process->end_ns =
            seen_later ? image->last_seen_ns : image->last_tick_ns + process->interval_ns;
    }
    raise_to(&process->end_ns, process->start_ns);
    raise_to(&process->cpu_ns, image->summary.end_cpu_ns);
    raise_to(&loader_capture(loader)->end_ns, process->end_ns);
}

static void settle_endings(struct loader *loader, size_t first_thread)
{
    struct profile *profile = loader->profile;
    struct id_map pids = {0};
    for (size_t i = loader->capture.images.count; i-- > 0;) {
        struct surveyed_image *image = &loader->capture.images.items[i];
        uint32_t pid = loader_process(loader, image)->distinct_pid;
        settle_ending(loader, image, id_map_find(&pids, pid) != 0);
        id_map_intern(&pids, pid, 1);
    }
    id_map_free(&pids);

    for (size_t i = first_thread; i < profile->threads.count; i++) {
        struct thread *thread = &profile->threads.items[i];
        if (!thread->end_ns)
            thread->end_ns = profile->processes.items[thread->process].end_ns;
        raise_to(&thread->end_ns, thread->start_ns);
    }
    raise_to(&loader_capture(loader)->end_ns, loader_capture(loader)->start_ns);
}

/* The range may depend on any image, so the peaks within it need a reading of their own. */
static bool find_peaks_in_range(struct loader *loader, struct error *error)
{
    const uint64_t wanted = RECORD_BIT(HL_RECORD_PROCESS) | RECORD_BIT(HL_RECORD_NAME) |
                            RECORD_BIT(HL_RECORD_MARK) | RECORD_BIT(HL_RECORD_TICK) |
                            RECORD_BIT(HL_RECORD_SUMMARY);
    vec_each (image, &loader->capture.images) {
        const struct process *process = loader_process(loader, image);
        struct image_survey survey = {.loader = loader};
        bool read = !process->selected ||
                    loader_alive_until_ns(loader, process) < loader_capture(loader)->from_ns ||
                    image_read(loader->capture.capture, image->image, wanted, take_for_peak,
                               &survey, error);
        vec_free(&survey.names);
        peaks_free(&image->peaks);
        image->peaks = peak_search_finish(&survey.peak);
        if (!read)
            return false;
    }
    return true;
}

bool survey_capture(struct loader *loader, struct error *error)
{
    struct capture_state *state = &loader->capture;
    size_t first_thread = loader->profile->threads.count;
    vec_each (image, &state->capture->images)
        if (!survey_image(loader, image, error))
            return false;
    if (state->images.count)
        loader_capture(loader)->command = loader_process(loader, state->images.items)->command;
    if (!events_read(state->capture, take_event, loader, error))
        return false;
    identities_assign(loader);
    identities_match_launches(loader);
    settle_endings(loader, first_thread);
    stalls_assign(loader);
    lock_names_assign(loader);
    return (!loader->filter->from && !loader->filter->to) ||
           (selection_resolve_range(loader, error) && find_peaks_in_range(loader, error));
}
