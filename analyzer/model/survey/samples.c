/* Whose the samples of `record --cpu` are, and how much CPU time they missed. */
#include "model/survey/steps.h"

#include <heaplock/quantity.h>
#include <sys/param.h>

#define LONGEST_START_UP_NS (10 * SECOND_NS)
#define WRITING_LAG_NS (3 * SECOND_NS)
#define FIRST_UNRECORDED_SERIAL (UINT32_C(1) << 31)

struct thread_samples {
    struct thread_record record; /* its name is one of the survey's strings */
    uint64_t first_ns, last_ns, cpu_ns;
};

/* For each key, the latest item; and for each item, the one before it with its key. Items are
 * numbered from 1. */
struct chains {
    struct id_map keys;
    VEC(uint32_t) latest, earlier;
};

struct matcher {
    struct survey *survey;
    struct chains images;     /* by pid */
    struct chains threads;    /* by image and tid */
    VEC(uint32_t) thread_ids; /* the image's, for each item of that */
    VEC(uint64_t) sampled_ns; /* by image */
};

static void chains_add(struct chains *chains, uint64_t key)
{
    uint32_t slot = id_map_intern(&chains->keys, key, (uint32_t)chains->keys.count + 1);
    vec_extend_to(&chains->latest, slot);
    vec_push(&chains->earlier, chains->latest.items[slot - 1]);
    chains->latest.items[slot - 1] = (uint32_t)chains->earlier.count;
}

/* With an item of 0, the latest. */
static uint32_t chains_before(const struct chains *chains, uint64_t key, uint32_t item)
{
    if (item)
        return chains->earlier.items[item - 1];
    uint32_t slot = id_map_find(&chains->keys, key);
    return slot && chains->latest.items ? chains->latest.items[slot - 1] : 0;
}

static void chains_free(struct chains *chains)
{
    id_map_free(&chains->keys);
    vec_free(&chains->latest);
    vec_free(&chains->earlier);
}

void samples_take_event(struct survey *survey, thread_samples_list *threads,
                        const struct record *record)
{
    const struct stack_sample_record *sample = &record->stack_sample;
    if (record->tag == HL_RECORD_SAMPLING) {
        survey->sampling = record->sampling;
    } else if (record->tag == HL_RECORD_THREAD) {
        struct thread_samples thread = {.record = record->thread, .first_ns = UINT64_MAX};
        thread.record.name = text_of(pool_intern(&survey->strings, record->thread.name));
        vec_push(threads, thread);
    } else if (record->tag == HL_RECORD_STACK_SAMPLE && sample->thread) {
        struct thread_samples *thread = &threads->items[sample->thread - 1];
        thread->first_ns = MIN(thread->first_ns, sample->time_ns);
        raise_to(&thread->last_ns, sample->time_ns + sample->span_ns);
        thread->cpu_ns += sample->flags & HL_STACK_BLOCKED ? 0 : sample->total_ns;
    }
}

static uint32_t add_unrecorded(struct matcher *matcher, const struct thread_record *thread)
{
    struct survey *survey = matcher->survey;
    uint32_t serial = FIRST_UNRECORDED_SERIAL + (uint32_t)survey->images.count;
    const char *name = thread->name.bytes;
    vec_push(&survey->images,
             (struct surveyed_image){.first_word = name,
                                     .process = {.serial = serial,
                                                 .pid = thread->pid,
                                                 .pid_namespace = thread->pid_namespace,
                                                 .distinct_pid = serial,
                                                 .is_unrecorded = true,
                                                 .host = "",
                                                 .executable = name,
                                                 .name = name,
                                                 .command = name,
                                                 .start_ns = thread->time_ns,
                                                 .end_ns = thread->time_ns,
                                                 .ending = PROCESS_UNKNOWN,
                                                 .exit_status = -1}});
    chains_add(&matcher->images, thread->pid);
    return (uint32_t)survey->images.count;
}

static uint32_t find_image(struct matcher *matcher, const struct thread_record *thread)
{
    struct survey *survey = matcher->survey;
    if (!thread->time_ns) {
        const struct surveyed_image *image =
            thread->pid ? survey_image_by_serial(survey, thread->serial) : NULL;
        return image ? (uint32_t)(image - survey->images.items) + 1 : 0;
    }
    uint32_t found = 0;
    for (uint32_t item = 0; (item = chains_before(&matcher->images, thread->pid, item));) {
        const struct process *process = &survey->images.items[item - 1].process;
        if (pid_namespaces_match(process->pid_namespace, thread->pid_namespace) &&
            process->start_ns - thread->time_ns <=
                (process->is_unrecorded ? 0 : LONGEST_START_UP_NS))
            found = item;
    }
    /* In a running capture, an image may be too new to have been listed. */
    bool may_be_recorded =
        survey->capture->running && thread->time_ns + WRITING_LAG_NS > survey->sampling.time_ns;
    return found || may_be_recorded ? found : add_unrecorded(matcher, thread);
}

static void note_thread(struct matcher *matcher, uint32_t image, uint32_t tid, size_t id)
{
    chains_add(&matcher->threads, id_pair(image, tid));
    vec_push(&matcher->thread_ids, (uint32_t)id);
}

/* The recorder does not know of a thread that was made without pthread_create and calls no hook. */
static uint32_t find_thread(struct matcher *matcher, uint32_t image_number,
                            const struct thread_samples *samples)
{
    struct surveyed_image *image = &matcher->survey->images.items[image_number - 1];
    uint32_t tid = samples->record.tid, id = 0;
    for (uint32_t item = 0;
         (item = chains_before(&matcher->threads, id_pair(image_number, tid), item));) {
        id = matcher->thread_ids.items[item - 1];
        if (image->threads.items[id - 1].start_ns <= samples->last_ns)
            break;
    }
    if (id)
        return id;
    vec_push(&image->threads, (struct thread){.tid = tid,
                                              .name = image->process.name,
                                              .start_ns = samples->first_ns,
                                              .end_ns = MAX(samples->first_ns, samples->last_ns)});
    note_thread(matcher, image_number, tid, image->threads.count);
    return (uint32_t)image->threads.count;
}

static struct sampled_thread match(struct matcher *matcher, const struct thread_samples *samples)
{
    uint32_t image = samples->first_ns < UINT64_MAX ? find_image(matcher, &samples->record) : 0;
    if (!image)
        return (struct sampled_thread){0};
    struct process *process = &matcher->survey->images.items[image - 1].process;
    vec_extend_to(&matcher->sampled_ns, image);
    matcher->sampled_ns.items[image - 1] += samples->cpu_ns;
    if (process->is_unrecorded) {
        process->cpu_ns += samples->cpu_ns;
        raise_to(&process->end_ns, samples->last_ns + 1);
        raise_to(&matcher->survey->end_ns, process->end_ns);
    }
    return (struct sampled_thread){image, find_thread(matcher, image, samples)};
}

/* The samples of a running process are behind its clock. */
static bool clock_is_comparable(const struct survey *survey, const struct surveyed_image *image)
{
    return !image->process.is_unrecorded &&
           (image->process.ending != PROCESS_RUNNING ||
            survey->sampling.time_ns + WRITING_LAG_NS < survey->end_ns);
}

/* The clock goes on in a pause, so the time between two readings counts only if it had none. */
static uint64_t recorded_cpu_ns(struct surveyed_image *image, uint64_t first_cpu_ns)
{
    const struct process *process = &image->process;
    const struct stretch *stretch = image->stretches.items;
    uint64_t sum_ns = 0, last_ns = first_cpu_ns;
    vec_push(&image->cpu_readings,
             (struct clock_reading){process->end_ns, image->earlier_cpu_ns + process->cpu_ns});
    vec_each (reading, &image->cpu_readings) {
        bool was_recording = stretch->recording;
        while (stretch->end_ns < reading->time_ns)
            was_recording &= (++stretch)->recording;
        raise_to(&reading->cpu_ns, last_ns);
        sum_ns += was_recording ? reading->cpu_ns - last_ns : 0;
        last_ns = reading->cpu_ns;
    }
    return sum_ns;
}

/* A thread's last part of a period gets no sample, so short ones go missing. Timers instead give a
 * few short processes a whole period each, which is set against what the others lack. */
static void find_unsampled_time(struct matcher *matcher)
{
    struct survey *survey = matcher->survey;
    struct chains processes = {0};
    double lacking_ns = 0, surplus_ns = 0;
    vec_extend_to(&matcher->sampled_ns, survey->images.count);
    vec_each (image, &survey->images) {
        uint32_t replaced = chains_before(&processes, image->process.distinct_pid, 0);
        chains_add(&processes, image->process.distinct_pid);
        if (!clock_is_comparable(survey, image))
            continue;
        uint64_t sampled_ns = matcher->sampled_ns.items[image - survey->images.items];
        uint64_t used_ns =
            recorded_cpu_ns(image, replaced ? survey->images.items[replaced - 1].process.cpu_ns
                                            : image->earlier_cpu_ns);
        image->unsampled_cpu_ns = used_ns - MIN(used_ns, sampled_ns);
        lacking_ns += (double)image->unsampled_cpu_ns;
        surplus_ns += (double)(sampled_ns - MIN(used_ns, sampled_ns));
    }
    vec_each (image, &survey->images)
        image->unsampled_cpu_ns =
            lacking_ns > surplus_ns
                ? (uint64_t)MIN((double)image->unsampled_cpu_ns * (1 - surplus_ns / lacking_ns),
                                0x1p62)
                : 0;
    chains_free(&processes);
}

void samples_settle(struct survey *survey, thread_samples_list *threads)
{
    struct matcher matcher = {.survey = survey};
    size_t recorded = survey->images.count;
    for (uint32_t i = 0; threads->count && i < recorded; i++) {
        const struct surveyed_image *image = &survey->images.items[i];
        chains_add(&matcher.images, image->process.pid);
        for (size_t id = 1; id <= image->threads.count; id++)
            note_thread(&matcher, i + 1, image->threads.items[id - 1].tid, id);
    }
    vec_each (thread, threads)
        vec_push(&survey->sampled_threads, match(&matcher, thread));
    for (size_t i = recorded; i < survey->images.count; i++)
        phases_lay_out(survey, &survey->images.items[i], &(turn_list){0});
    if (survey->sampling.period_ns && !survey->sampling.refusal_errno)
        find_unsampled_time(&matcher);
    vec_each (image, &survey->images)
        vec_free(&image->cpu_readings);
    chains_free(&matcher.images);
    chains_free(&matcher.threads);
    vec_free(&matcher.thread_ids);
    vec_free(&matcher.sampled_ns);
    vec_free(threads);
}
