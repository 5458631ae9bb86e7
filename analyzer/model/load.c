/* The second reading of each capture, and the order of a load's steps. */
#include "model/loader.h"

#include "base/clock.h"

const struct profile *loader_profile(const struct loader *loader)
{
    return loader->profile;
}

static void take_tick(struct loader *loader, const struct tick_record *tick)
{
    struct image_state *image = &loader->image;
    struct capture_state *state = &loader->capture;
    if (tick->time_ns < loader_capture(loader)->from_ns) {
        image->first_tick = tick->index + 1;
        image->earlier_tick_ns = tick->time_ns;
    }
    if (tick->time_ns < loader_capture(loader)->to_ns)
        image->end_tick = tick->index + 1;
    if (loader->observer.counter)
        vec_push(&image->tick_times, tick->time_ns);
    if (loader->progress && ++state->ticks_read < state->ticks)
        loader->progress((state->index + (double)state->ticks_read / (double)state->ticks) /
                         (double)loader->capture_count);
}

static void show_observer(struct loader *loader, uint32_t process, const struct record *record)
{
    if (loader->observer.record)
        loader->observer.record(loader->observer.context, loader, loader->capture.index, process,
                                record);
}

static void take_record(void *context, const struct record *record)
{
    struct loader *loader = context;
    if (record->tag == HL_RECORD_COUNTS) {
        counters_take(loader, &record->counts);
        return;
    }
    if (record->tag == HL_RECORD_TICK)
        take_tick(loader, &record->tick);
    stacks_take(loader, record);
    contexts_take(loader, record);
    show_observer(loader, loader->image.surveyed->process, record);
}

static void take_event(void *loader, const struct record *record)
{
    show_observer(loader, NO_PROCESS, record);
}

static void image_state_free(struct image_state *image)
{
    vec_free(&image->modules);
    vec_free(&image->frames);
    vec_free(&image->nodes);
    vec_free(&image->names);
    vec_free(&image->segments);
    vec_free(&image->contexts);
    vec_free(&image->tick_times);
    vec_free(&image->peak_parts);
    vec_free(&image->peak_steps);
    vec_free(&image->nested);
    id_map_free(&image->peak_part_ids);
    id_map_free(&image->nested_ids);
}

static bool load_image(struct loader *loader, const struct surveyed_image *surveyed,
                       struct error *error)
{
    const struct observer *observer = &loader->observer;
    loader->image = (struct image_state){
        .surveyed = surveyed, .sample_bytes = loader_process(loader, surveyed)->sample_bytes};
    stacks_begin_image(loader);
    contexts_begin_image(loader);
    peak_begin_image(loader);
    if (observer->begin_process)
        observer->begin_process(observer->context, loader->profile, surveyed->process);
    uint64_t wanted = ALL_RECORDS & ~(loader->totals_only ? RECORD_BIT(HL_RECORD_NODES) : 0);
    bool read =
        image_read(loader->capture.capture, surveyed->image, wanted, take_record, loader, error);
    counters_end_image(loader);
    contexts_end_image(loader);
    peak_end_image(loader);
    range_end_image(loader);
    if (observer->end_process)
        observer->end_process(observer->context, loader->profile, surveyed->process);
    image_state_free(&loader->image);
    return read;
}

static bool read_capture(struct loader *loader, struct error *error)
{
    struct capture_state *state = &loader->capture;
    if (!loader->totals_only && !(state->symbols = symbols_open(state->capture, error)))
        return false;
    if (!survey_capture(loader, error))
        return false;
    vec_each (image, &state->images)
        state->ticks += loader_process(loader, image)->selected ? image->ticks : 0;
    vec_each (image, &state->images)
        if (loader_process(loader, image)->selected && !load_image(loader, image, error))
            return false;
    if (loader->observer.record && !events_read(state->capture, take_event, loader, error))
        return false;
    durations_add_capture(loader);
    range_end_capture(loader);
    limitations_add_capture(loader);
    return true;
}

static void capture_state_free(struct capture_state *state)
{
    vec_each (image, &state->images) {
        vec_free(&image->locks);
        peaks_free(&image->peaks);
    }
    vec_free(&state->images);
    vec_free(&state->stretches);
    vec_free(&state->named_times);
    vec_free(&state->launches);
    vec_free(&state->stalls);
    vec_free(&state->lock_origins);
    vec_free(&state->codes);
    vec_free(&state->code_locations);
    if (state->symbols)
        symbols_close(state->symbols);
    capture_close(state->capture);
}

static bool load_capture(struct loader *loader, const char *path, struct error *error)
{
    struct profile *profile = loader->profile;
    uint64_t opened_ns = clock_monotonic_ns();
    struct capture *capture = capture_open(path, error);
    if (!capture)
        return false;
    loader->capture = (struct capture_state){
        .capture = capture, .index = (uint32_t)profile->captures.count, .opened_ns = opened_ns};
    vec_push(&profile->captures, (struct profile_capture){.path = name_intern(profile, path)->text,
                                                          .command = "",
                                                          .start_ns = capture->origin_ns,
                                                          .to_ns = UINT64_MAX});
    bool read = read_capture(loader, error);
    capture_state_free(&loader->capture);
    return read;
}

static void loader_free(struct loader *loader)
{
    for (int selector = 0; selector < SELECTOR_COUNT; selector++)
        free(loader->matched[selector]);
    vec_free(&loader->function_marks);
    vec_free(&loader->node_stacks);
    vec_free(&loader->first_children);
    vec_free(&loader->highest_peak_parts);
    vec_free(&loader->highest_phase_peak_bytes);
    struct id_map *maps[] = {&loader->function_files, &loader->locations,  &loader->nodes,
                             &loader->lock_uses,      &loader->lock_pairs, &loader->class_locks,
                             &loader->tripwire_hits};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        id_map_free(maps[i]);
}

struct profile *profile_load(const char *const *paths, size_t path_count,
                             const struct load_options *options, struct error *error)
{
    static const struct filter everything;
    struct loader loader = {.profile = profile_create(),
                            .filter = options->filter ? options->filter : &everything,
                            .totals_only = options->totals_only,
                            .may_cut_stalls = options->may_cut_stalls,
                            .only_serial = options->only_serial,
                            .progress = options->progress,
                            .capture_count = path_count};
    if (options->observer)
        loader.observer = *options->observer;
    bool loaded = selection_begin(&loader, error);
    for (size_t i = 0; loaded && i < path_count; i++)
        loaded = load_capture(&loader, paths[i], error);
    if (loaded) {
        peak_apply(&loader);
        rollup_profile(loader.profile);
        range_end_load(&loader);
        limitations_add_last(&loader);
    }
    if (loader.progress)
        loader.progress(1);
    loader_free(&loader);
    if (loaded)
        return loader.profile;
    profile_free(loader.profile);
    return NULL;
}
