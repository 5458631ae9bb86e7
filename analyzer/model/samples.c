#include "model/samples.h"

#include "model/names.h"

#include <sys/param.h>

struct sampled_image {
    struct contexts contexts; /* zeroed until it is needed */
    struct id_map places, context_ids;
};

struct sample_sums {
    const struct scope *scope;
    struct stack_table *table;
    const struct sink *sink;
    const struct image_stacks *stacks;
    VEC(struct sampled_image) images; /* as in the survey */
    text_list names;                  /* by id less one */
    VEC(bool) is_cut_short;           /* by node */
};

/* The samples of one record, and whose they are. */
struct run {
    struct stack_sample_record record;
    const struct surveyed_image *image;
    uint32_t thread;
    uint64_t each_ns; /* 0 for time that is known exactly */
};

struct sample_sums *sample_sums_create(const struct scope *scope, struct stack_table *table,
                                       const struct sink *sink)
{
    struct sample_sums *sums = xcalloc(1, sizeof *sums);
    *sums = (struct sample_sums){.scope = scope, .table = table, .sink = sink};
    vec_extend_to(&sums->images, scope->survey->images.count);
    struct sample_facts *facts = &scope->profile->samples;
    const struct sampling_record *sampling = &scope->survey->sampling;
    facts->has_kernel_stacks = (facts->has_kernel_stacks || !facts->period_ns) &&
                               sampling->flags & HL_SAMPLING_KERNEL_STACKS;
    facts->period_ns = MAX(facts->period_ns, sampling->period_ns);
    facts->round_ns = MAX(facts->round_ns, sampling->period_ns);
    return sums;
}

static struct sampled_image *sampled_image_of(struct sample_sums *sums,
                                              const struct surveyed_image *image)
{
    return &sums->images.items[image - sums->scope->survey->images.items];
}

void sample_sums_keep_contexts(struct sample_sums *sums, struct contexts *contexts)
{
    sampled_image_of(sums, contexts->image)->contexts = *contexts;
    *contexts = (struct contexts){0};
}

static uint32_t context_of(struct sample_sums *sums, const struct run *run, uint32_t phase)
{
    struct sampled_image *image = sampled_image_of(sums, run->image);
    if (!image->contexts.image)
        contexts_begin(&image->contexts, sums->scope, run->image);
    uint32_t place = id_map_intern(&image->places, id_pair(phase, run->record.segment),
                                   (uint32_t)image->places.count + 1);
    uint64_t key = id_pair(run->thread, place);
    return id_map_find(&image->context_ids, key)
               ?: id_map_intern(
                      &image->context_ids, key,
                      contexts_add(&image->contexts, run->thread, phase, run->record.segment));
}

static uint64_t pseudo_frame_at(const struct image_stacks *stacks, uint32_t node)
{
    struct code_place place = stacks->frames.items[stacks->nodes.items[node].frame];
    return place.module ? 0 : place.address;
}

/* Whether its outermost frame is a mark of what is missing. */
static bool is_cut_short(struct sample_sums *sums, uint32_t node)
{
    for (uint32_t next = (uint32_t)sums->is_cut_short.count; next <= node; next++) {
        uint32_t parent = sums->stacks->nodes.items[next].parent;
        vec_push(&sums->is_cut_short, parent ? sums->is_cut_short.items[parent]
                                             : pseudo_frame_at(sums->stacks, next) != 0);
    }
    return sums->is_cut_short.items[node];
}

static struct hl_counter counter_of(const struct sample_sums *sums, const struct run *run,
                                    uint32_t context, uint64_t ns)
{
    uint32_t node = run->record.node, flags = run->record.flags;
    struct hl_counter counter = {hl_key(context, node, HL_COUNTER_SAMPLES),
                                 .values[HL_SAMPLES_EACH_NS] = run->each_ns};
    if (flags & HL_STACK_BLOCKED) {
        counter.values[HL_SAMPLES_BLOCKED_NS] = ns;
        counter.values[HL_SAMPLES_UNHOOKED_NS] = flags & HL_STACK_UNHOOKED_FUTEX ? ns : 0;
        return counter;
    }
    bool is_in_allocator =
        flags & HL_STACK_IN_ALLOCATOR || stack_table_is_in_allocator(sums->table, node);
    counter.values[HL_SAMPLES_CPU_NS] = ns;
    counter.values[HL_SAMPLES_KERNEL_NS] =
        pseudo_frame_at(sums->stacks, node) == HL_FRAME_KERNEL ? ns : 0;
    counter.values[HL_SAMPLES_ALLOCATOR_NS] = is_in_allocator ? ns : 0;
    return counter;
}

static void add_to_system_call(struct sample_sums *sums, uint32_t name_id,
                               const struct hl_counter *counter)
{
    struct profile *profile = sums->scope->profile;
    const char *name = name_id ? sums->names.items[name_id - 1] : UNKNOWN_CODE_NAME;
    size_t place = 0;
    while (place < profile->system_calls.count &&
           strcmp(profile->system_calls.items[place].name, name) != 0)
        place++;
    if (place == profile->system_calls.count)
        vec_push(&profile->system_calls, (struct system_call){.name = name});
    tally_add_counter(&profile->system_calls.items[place].tally, counter, 0);
}

/* Whether the filter might have selected it, had more been known. */
static bool is_unplaced(struct sample_sums *sums, const struct run *run,
                        const struct image_context *context)
{
    uint32_t flags = run->record.flags;
    if (!context->selected)
        return !run->each_ns || (flags & HL_STACK_LACKS_SEGMENT &&
                                 selection_uses(sums->scope->selection, SELECT_SEGMENT));
    return flags & HL_STACK_LACKS_PYTHON || is_cut_short(sums, run->record.node);
}

static void take_point(struct sample_sums *sums, const struct run *run, uint32_t phase,
                       uint64_t time_ns, uint64_t ns)
{
    struct profile *profile = sums->scope->profile;
    struct sample_facts *facts = &profile->samples;
    uint32_t node = run->record.node, flags = run->record.flags;
    bool is_blocked = flags & HL_STACK_BLOCKED;
    if (flags & HL_STACK_OWN) {
        facts->own_ns[is_blocked] += ns;
        return;
    }
    facts->all_ns[is_blocked] += ns;
    facts->unsampled_ns[is_blocked] +=
        pseudo_frame_at(sums->stacks, node) == HL_FRAME_UNSAMPLED ? ns : 0;
    facts->lacking_python_ns += flags & HL_STACK_LACKS_PYTHON ? ns : 0;
    facts->lacking_segment_ns += flags & HL_STACK_LACKS_SEGMENT && !is_blocked ? ns : 0;
    uint32_t context_id = context_of(sums, run, phase);
    struct contexts *contexts = &sampled_image_of(sums, run->image)->contexts;
    struct image_context *context = &contexts->all.items[context_id];
    if (!context->selected || !stack_table_selects(sums->table, node)) {
        facts->unplaced_ns[is_blocked] += is_unplaced(sums, run, context) ? ns : 0;
        return;
    }
    facts->stackless_ns[is_blocked] += is_unplaced(sums, run, context) ? ns : 0;
    struct hl_counter counter = counter_of(sums, run, context_id, ns);
    uint32_t stack = stack_table_stack(sums->table, node);
    compact_tally_add_counter(&profile->stacks.items[stack].tally, &counter, 0);
    tally_add_counter(&context->tally, &counter, 0);
    if (is_blocked)
        add_to_system_call(sums, run->record.system_call, &counter);
    struct image_view view = {.scope = sums->scope,
                              .image = run->image,
                              .process = scope_process_index(sums->scope, run->image),
                              .stacks = sums->table,
                              .contexts = contexts};
    if (sums->sink->counter)
        sums->sink->counter(sums->sink->context, &view,
                            &(struct seen_counter){.counter = &counter,
                                                   .node = profile->stacks.items[stack].node,
                                                   .time_ns = time_ns,
                                                   .selected = true});
}

static const struct stretch *stretch_at(const struct surveyed_image *image, uint64_t time_ns)
{
    size_t low = 0;
    for (size_t high = image->stretches.count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (image->stretches.items[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return &image->stretches.items[low];
}

/* The loader runs before the recorder starts, and the kernel after it ends. */
static uint64_t within_life(const struct process *process, uint64_t time_ns)
{
    bool has_end = process->ending != PROCESS_RUNNING && process->ending != PROCESS_KILLED;
    return MAX(process->start_ns, has_end ? MIN(time_ns, process->end_ns - 1) : time_ns);
}

static void take_run(struct sample_sums *sums, const struct run *run)
{
    const struct stack_sample_record *record = &run->record;
    const struct profile_capture *capture = scope_capture(sums->scope);
    if (!scope_process(sums->scope, run->image)->selected)
        return;
    for (uint32_t i = 0; i < record->count; i++) {
        uint64_t time_ns = within_life(&run->image->process, stack_sample_time_ns(record, i));
        const struct stretch *stretch = stretch_at(run->image, time_ns);
        if (stretch->recording && time_ns >= capture->from_ns && time_ns < capture->to_ns &&
            sums->scope->phases[stretch->phase].selected)
            take_point(sums, run, stretch->phase, time_ns, stack_sample_ns(record, i));
    }
}

static void take_samples(struct sample_sums *sums, const struct stack_sample_record *record)
{
    const struct survey *survey = sums->scope->survey;
    if (!record->count || !record->thread || record->thread > survey->sampled_threads.count)
        return;
    struct sampled_thread owner = survey->sampled_threads.items[record->thread - 1];
    uint64_t *round_ns = &sums->scope->profile->samples.round_ns;
    *round_ns = MAX(*round_ns, stack_sample_round_ns(record));
    if (owner.image)
        take_run(sums, &(struct run){*record, &survey->images.items[owner.image - 1], owner.thread,
                                     stack_sample_each_ns(record)});
}

static void begin_stacks(struct sample_sums *sums, const struct image_stacks *stacks)
{
    if (!sums->stacks)
        stack_table_begin_image(sums->table, sums->scope->has_stacks ? stacks : NULL);
    sums->stacks = stacks;
}

void sample_sums_take(struct sample_sums *sums, const struct image_stacks *stacks,
                      const struct record *record)
{
    begin_stacks(sums, stacks);
    if (record->tag == HL_RECORD_FRAME)
        stack_table_catch_up(sums->table);
    else if (record->tag == HL_RECORD_NAME)
        vec_push(&sums->names, name_intern(sums->scope->profile, record->name.bytes)->text);
    else if (record->tag == HL_RECORD_STACK_SAMPLE)
        take_samples(sums, &record->stack_sample);
}

static uint64_t stretch_recorded_ns(const struct stretch *stretch,
                                    const struct surveyed_image *image)
{
    uint64_t end_ns = MIN(stretch->end_ns, MAX(image->process.end_ns, image->process.start_ns + 1));
    return stretch->recording ? end_ns - MIN(end_ns, stretch->start_ns) : 0;
}

/* It is spread evenly over the time that was recorded. */
static void take_unsampled(struct sample_sums *sums, const struct surveyed_image *image)
{
    const struct sampling_record *sampling = &sums->scope->survey->sampling;
    uint64_t left_ns = image->unsampled_cpu_ns, recorded_ns = 0;
    vec_each (stretch, &image->stretches)
        recorded_ns += stretch_recorded_ns(stretch, image);
    vec_each (stretch, &image->stretches) {
        uint64_t span_ns = stretch_recorded_ns(stretch, image);
        if (!span_ns)
            continue;
        uint64_t ns = (uint64_t)((unsigned __int128)left_ns * span_ns / MAX(recorded_ns, 1));
        left_ns -= ns;
        recorded_ns -= span_ns;
        struct stack_sample_record record = {
            .node =
                sampling->unsampled_node < sums->stacks->nodes.count ? sampling->unsampled_node : 0,
            .time_ns = stretch->start_ns,
            .span_ns = span_ns - 1,
            .count = (uint32_t)MIN(ns / sampling->period_ns + 1, HL_MAX_STACK_SAMPLES),
            .total_ns = ns};
        take_run(sums, &(struct run){
                           .record = record, .image = image, .thread = image->threads.count == 1});
    }
}

void sample_sums_finish(struct sample_sums *sums, const struct image_stacks *stacks)
{
    begin_stacks(sums, stacks);
    vec_each (image, &sums->scope->survey->images) {
        if (image->unsampled_cpu_ns)
            take_unsampled(sums, image);
        if (sampled_image_of(sums, image)->contexts.image)
            contexts_end(&sampled_image_of(sums, image)->contexts, NULL);
    }
}

void sample_sums_free(struct sample_sums *sums)
{
    if (!sums)
        return;
    vec_each (image, &sums->images) {
        contexts_free(&image->contexts);
        id_map_free(&image->places);
        id_map_free(&image->context_ids);
    }
    vec_free(&sums->images);
    vec_free(&sums->names);
    vec_free(&sums->is_cut_short);
    free(sums);
}
