/* Surveys the trace of one process image. */
#include "model/survey/steps.h"

#include "trace/describe.h"
#include "trace/reader.h"

/* What only the naming of locks needs. */
#define STACK_RECORDS                                                                              \
    (RECORD_BIT(HL_RECORD_FRAME) | RECORD_BIT(HL_RECORD_NODES) | RECORD_BIT(HL_RECORD_LOCK))

struct image_reader {
    struct survey *survey;
    struct surveyed_image image;
    bool started;
    text_list names; /* by id */
    struct tick_reader ticks;
    struct image_stacks stacks;
    turn_list *turns;
    lock_origins *origins;
};

static const char *keep(struct image_reader *reader, struct text text)
{
    return pool_intern(&reader->survey->strings, text);
}

static double available_cpus(const struct process_record *record)
{
    double quota = record->quota_millicpus / 1000.0;
    return quota > 0 && quota < record->cpus ? quota : record->cpus;
}

/* Shells mark a login with a dash, and a program that starts itself again may pass any text. */
static const char *name_run_as(const char *first_word, const char *executable)
{
    const char *name = path_base_name(first_word);
    name += *name == '-';
    bool is_a_name = *name && !text_starts_with(first_word, "/proc/") &&
                     !text_starts_with(first_word, "/dev/fd/") && !strpbrk(name, ": ");
    return is_a_name ? name : path_base_name(executable);
}

static void take_process(struct image_reader *reader, const struct process_record *record)
{
    struct survey *survey = reader->survey;
    struct surveyed_image *image = &reader->image;
    reader->started = true;
    image->notes = record->notes;
    image->last_seen_ns = record->start_ns;
    image->first_word = keep(reader, record->arguments);
    image->process = (struct process){
        .serial = image->file->serial,
        .pid = record->pid,
        .parent_pid = record->parent_pid,
        .pid_namespace = record->pid_namespace,
        .forked = record->origin == HL_ORIGIN_FORK,
        .is_attached = record->origin == HL_ORIGIN_ATTACH,
        .host = keep(reader, record->host),
        .executable = keep(reader, record->executable),
        .command = pool_take(&survey->strings, command_line(record->arguments)),
        .start_ns = record->start_ns,
        .interval_ns = record->interval_ns,
        .cpus = available_cpus(record),
        .sample_bytes = record->sample_bytes,
        .lock_sample_period = record->lock_sample_period,
        .sight = record->sight,
        .exit_status = -1,
    };
    /* A server's title is its name, and then what it is doing. */
    const char *word = image->first_word;
    if (image->process.is_attached && !text_starts_with(image->process.executable, word))
        word = keep(reader, (struct text){.bytes = word, .length = strcspn(word, " :")});
    image->process.name = name_run_as(word, image->process.executable);
    if (!survey->start_ns || record->start_ns < survey->start_ns)
        survey->start_ns = record->start_ns;
    if (!survey->start_unix_ns && record->start_unix_ns)
        survey->start_unix_ns = record->start_unix_ns - (record->start_ns - survey->start_ns);
}

static void take_thread_record(struct image_reader *reader, const struct record *record)
{
    struct surveyed_image *image = &reader->image;
    if (record->tag == HL_RECORD_THREAD)
        vec_push(&image->threads, (struct thread){.tid = record->thread.tid,
                                                  .name = keep(reader, record->thread.name),
                                                  .start_ns = record->thread.time_ns});
    else if (record->tag == HL_RECORD_THREAD_NAME && record->thread_name.thread)
        image->threads.items[record->thread_name.thread - 1].name =
            keep(reader, record->thread_name.name);
    else if (record->tag == HL_RECORD_THREAD_END && record->thread_end.thread)
        image->threads.items[record->thread_end.thread - 1].end_ns = record->thread_end.time_ns;
}

static void take_tick(struct image_reader *reader, const struct record *record)
{
    struct surveyed_image *image = &reader->image;
    const struct tick_record *tick = &record->tick;
    tick_runs_take(&reader->ticks, image, record);
    image->process.start_cpu_ns = image->ticks ? image->process.start_cpu_ns : tick->cpu_ns;
    image->ticks++;
    image->heap_seen |= tick->previous_peak_bytes > 0;
    image->last_tick_ns = tick->time_ns;
    image->self_timed_ns = tick->self_timed ? image->self_timed_ns ?: tick->time_ns : 0;
    raise_to(&image->process.cpu_ns, tick->cpu_ns);
}

static void take_merged_ticks(struct image_reader *reader, const struct merged_ticks_record *record)
{
    struct merged_time merged = {reader->image.last_tick_ns, record->last_ns};
    raise_to(&merged.last_ns, merged.first_ns);
    vec_push(&reader->image.merged, merged);
    vec_push(&reader->survey->merged, merged);
    reader->ticks.threads = record->peak_threads;
    reader->ticks.is_merged = true;
}

static void take_turn(struct image_reader *reader, struct turn turn)
{
    raise_to(&reader->image.last_seen_ns, turn.time_ns);
    vec_push(reader->turns, turn);
}

static void take_mark(struct image_reader *reader, const struct mark_record *mark)
{
    const char *name = reader->names.items[mark->name];
    uint32_t phase = phases_intern(reader->survey, name);
    take_turn(reader, (struct turn){.time_ns = mark->time_ns, .kind = TURN_MARK, .phase = phase});
    tick_runs_take_mark(&reader->ticks, &reader->image, mark->time_ns, phase);
    if (phase)
        vec_push(&reader->survey->named_times, (struct named_time){name, mark->time_ns});
}

static void take_launch(struct image_reader *reader, const struct launch_record *record)
{
    typeof(reader->survey->launches) *launches = &reader->survey->launches;
    uint32_t starter = (uint32_t)reader->survey->images.count;
    if (!record->failed) {
        vec_push(launches, (struct launch){.time_ns = record->time_ns,
                                           .pid = record->pid,
                                           .obstacle = record->obstacle,
                                           .starter = starter,
                                           .path = keep(reader, record->path)});
        return;
    }
    for (size_t i = launches->count; i-- > 0 && launches->items[i].starter == starter;) {
        if (launches->items[i].pid == record->pid) {
            launches->items[i] = launches->items[--launches->count];
            return;
        }
    }
}

static void take_summary(struct image_reader *reader, const struct record *record)
{
    struct surveyed_image *image = &reader->image;
    tick_runs_take(&reader->ticks, image, record);
    image->summary = record->summary;
    image->summary_lost = record->lost;
    image->notes |= (uint32_t)record->summary.notes;
    image->heap_seen |= record->summary.peak_bytes > 0;
    image->process.delay = record->summary.delay;
    image->process.delay_measured = !record->lost && image->file->version >= 2;
    if (record->summary.failure)
        vec_push(reader->turns,
                 (struct turn){.time_ns = image->last_tick_ns + image->process.interval_ns,
                               .kind = TURN_FAIL});
}

static void take_lock(struct image_reader *reader, const struct lock_record *record)
{
    vec_push(&reader->image.locks, (uint32_t)reader->origins->count);
    vec_push(reader->origins, lock_origin_of(&reader->stacks, record));
}

static void take_module(struct surveyed_image *image, const struct module_record *module)
{
    static const char *const openmp_runtimes[] = {"libgomp", "libomp", "libiomp"};
    uint32_t sight = image->process.sight;
    for (size_t i = 0; i < COUNT_OF(openmp_runtimes); i++)
        if (sight & HL_SEES_BLOCKING && !(sight & HL_SEES_OPENMP) &&
            text_starts_with(path_base_name(module->path.bytes), openmp_runtimes[i]))
            image->notes |= HL_NOTE_OPENMP_LATE;
}

static void take_record(void *context, const struct record *record)
{
    struct image_reader *reader = context;
    switch (record->tag) {
    case HL_RECORD_PROCESS:
        take_process(reader, &record->process);
        break;
    case HL_RECORD_NAME:
        vec_push(&reader->names, keep(reader, record->name));
        break;
    case HL_RECORD_LOCK:
        take_lock(reader, &record->lock);
        break;
    case HL_RECORD_TICK:
        take_tick(reader, record);
        break;
    case HL_RECORD_MERGED_TICKS:
        take_merged_ticks(reader, &record->merged_ticks);
        break;
    case HL_RECORD_SAMPLE:
        raise_to(&reader->image.last_seen_ns, record->sample.time_ns);
        raise_to(&reader->image.process.cpu_ns, record->sample.cpu_ns);
        break;
    case HL_RECORD_PEAK_RSS:
        memory_take_peak(&reader->image, record->peak_rss, true);
        break;
    case HL_RECORD_MARK:
        take_mark(reader, &record->mark);
        break;
    case HL_RECORD_SWITCH:
        take_turn(reader,
                  (struct turn){.time_ns = record->switched.time_ns,
                                .kind = record->switched.recording ? TURN_START : TURN_STOP});
        break;
    case HL_RECORD_LAUNCH:
        take_launch(reader, &record->launch);
        break;
    case HL_RECORD_OPEN_WAIT:
        raise_to(&reader->image.last_seen_ns, record->open_wait.seen_ns);
        break;
    case HL_RECORD_MODULE:
        take_module(&reader->image, &record->module);
        image_stacks_take(&reader->stacks, record);
        if (record->id == 1 && !record->lost)
            function_names_note_program(reader->survey->function_names,
                                        reader->stacks.modules.items[1],
                                        reader->image.process.name);
        break;
    case HL_RECORD_SUMMARY:
        take_summary(reader, record);
        break;
    default:
        take_thread_record(reader, record);
        image_stacks_take(&reader->stacks, record);
    }
}

bool survey_read_image(struct survey *survey, struct capture_image *file,
                       struct survey_options options, turn_list *turns, lock_origins *origins,
                       struct error *error)
{
    struct image_reader reader = {.survey = survey,
                                  .image.file = file,
                                  .ticks.each_tick = options.each_tick,
                                  .stacks = image_stacks_begin(survey->symbols),
                                  .turns = turns,
                                  .origins = origins};
    vec_push(&reader.names, "");
    uint64_t unwanted = RECORD_BIT(HL_RECORD_COUNTS) | (options.stacks ? 0 : STACK_RECORDS);
    bool read = image_read(survey->capture, file, ~unwanted, take_record, &reader, error);
    if (reader.started)
        vec_push(&survey->images, reader.image);
    vec_free(&reader.names);
    if (options.stacks && reader.stacks.nodes.count > survey->largest_stacks.nodes.count) {
        image_stacks_free(&survey->largest_stacks);
        survey->largest_stacks = reader.stacks;
        survey->largest_image = file;
    } else {
        image_stacks_free(&reader.stacks);
    }
    return read;
}
