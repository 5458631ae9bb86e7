/* Reads a capture's events file, and gives the order of a survey's steps. */
#include "model/survey/steps.h"

#include "base/clock.h"
#include "trace/describe.h"

struct event_reader {
    struct survey *survey;
    stall_records stalls;
    thread_samples_list samples;
    struct image_stacks *stacks; /* null unless they are wanted */
};

static int compare_serial(const void *serial, const void *image)
{
    uint32_t wanted = *(const uint32_t *)serial;
    uint32_t other = ((const struct surveyed_image *)image)->process.serial;
    return (wanted > other) - (wanted < other);
}

struct surveyed_image *survey_image_by_serial(const struct survey *survey, uint32_t serial)
{
    return survey->images.count ? bsearch(&serial, survey->images.items, survey->images.count,
                                          sizeof *survey->images.items, compare_serial)
                                : NULL;
}

static void take_sample(struct survey *survey, const struct sample_record *sample)
{
    struct surveyed_image *image = survey_image_by_serial(survey, sample->serial);
    if (!image)
        return;
    raise_to(&image->last_seen_ns, sample->time_ns);
    raise_to(&image->process.cpu_ns, sample->cpu_ns);
    memory_take_peak(image, sample->peak, false);
    if (image->process.is_attached) {
        raise_to(&image->process.peak_rss_bytes, sample->rss_bytes);
        raise_to(&image->counted_until_ns, image->process.start_ns);
        uint64_t since_ns = image->counted_until_ns;
        raise_to(&image->counted_until_ns, sample->time_ns);
        image->counted_thread_ns +=
            sample->merged_thread_ns ?: (image->counted_until_ns - since_ns) * sample->threads;
    }
    if (survey->sampling.period_ns)
        vec_push(&image->cpu_readings, (struct clock_reading){sample->time_ns, sample->cpu_ns});
}

static void take_command(struct survey *survey, const struct command_record *command)
{
    const char *name = pool_intern(&survey->strings, command->name);
    vec_push(&survey->commands, (struct given_command){command->time_ns, command->command, name});
    if (*name)
        vec_push(&survey->named_times, (struct named_time){name, command->time_ns});
    raise_to(&survey->end_ns, command->time_ns);
}

static void take_event(void *context, const struct record *record)
{
    struct event_reader *reader = context;
    struct survey *survey = reader->survey;
    if (record->tag == HL_RECORD_SAMPLE) {
        take_sample(survey, &record->sample);
    } else if (record->tag == HL_RECORD_EXIT) {
        endings_take_exit(survey, &record->exit);
    } else if (record->tag == HL_RECORD_COMMAND) {
        take_command(survey, &record->command);
    } else if (record->tag == HL_RECORD_STALL) {
        vec_push(&reader->stalls, record->stall);
    } else if (record->tag == HL_RECORD_MERGED_EVENTS) {
        vec_push(&survey->merged, record->merged_events);
    } else if (record->tag == HL_RECORD_RUN) {
        survey->run_notes |= record->run.notes;
        survey->command = pool_take(&survey->strings, command_line(record->run.arguments));
    } else {
        memory_take_event(survey, record);
        samples_take_event(survey, &reader->samples, record);
        if (reader->stacks && record->tag != HL_RECORD_NODES)
            image_stacks_take(reader->stacks, record);
    }
}

static bool read_capture(struct survey *survey, struct survey_options options, uint64_t opened_ns,
                         struct error *error)
{
    turn_list *turns = xcalloc(survey->capture->images.count, sizeof *turns); /* by image */
    lock_origins origins = {0};
    struct image_stacks stacks = image_stacks_begin(survey->symbols);
    stacks.is_of_events = true;
    struct event_reader events = {.survey = survey, .stacks = options.stacks ? &stacks : NULL};
    bool read = true;
    survey->function_names = function_names_create(survey->symbols);
    vec_each (file, &survey->capture->images)
        read = read && survey_read_image(survey, file, options, &turns[survey->images.count],
                                         &origins, error);
    if (survey->images.count)
        survey->command = survey->images.items[0].process.command;
    read = read && events_read(survey->capture, take_event, &events, error);

    merged_times_join(&survey->merged);
    identities_assign(survey);
    identities_match_launches(survey);
    endings_settle(survey);
    memory_settle(survey);
    stalls_assign(survey, &events.stalls, opened_ns);
    function_names_settle(survey->function_names);
    lock_names_assign(survey, &origins);
    for (size_t i = 0; i < survey->images.count; i++)
        phases_lay_out(survey, &survey->images.items[i], &turns[i]);
    samples_settle(survey, &events.samples);
    image_stacks_free(&stacks);
    free(turns);
    vec_free(&origins);
    vec_free(&events.stalls);
    return read;
}

struct survey *survey_open(const char *path, struct survey_options options, struct error *error)
{
    uint64_t opened_ns = clock_monotonic_ns();
    struct capture *capture = capture_open(path, error);
    if (!capture)
        return NULL;
    struct survey *survey = xcalloc(1, sizeof *survey);
    *survey = (struct survey){.capture = capture, .command = "", .start_ns = capture->origin_ns};
    vec_push(&survey->phases, NULL);
    if ((survey->symbols = symbols_open(capture, error)) &&
        read_capture(survey, options, opened_ns, error))
        return survey;
    survey_close(survey);
    return NULL;
}

void survey_close(struct survey *survey)
{
    vec_each (image, &survey->images) {
        vec_free(&image->threads);
        vec_free(&image->stalls);
        vec_free(&image->stretches);
        vec_free(&image->tick_runs);
        vec_free(&image->merged);
        vec_free(&image->locks);
        vec_free(&image->resident_changes);
        vec_free(&image->lost);
    }
    vec_free(&survey->images);
    vec_free(&survey->phases);
    vec_free(&survey->merged);
    vec_free(&survey->named_times);
    vec_free(&survey->commands);
    vec_free(&survey->launches);
    vec_free(&survey->locks);
    vec_free(&survey->sampled_threads);
    id_map_free(&survey->phase_ids);
    image_stacks_free(&survey->largest_stacks);
    pool_free(&survey->strings);
    function_names_free(survey->function_names);
    symbols_close(survey->symbols);
    capture_close(survey->capture);
    free(survey);
}
