#include "model/builder.h"

#include "model/counters.h"
#include "model/durations.h"
#include "model/inspections.h"
#include "model/limitations.h"
#include "model/lookup.h"
#include "model/names.h"
#include "model/open_waits.h"
#include "model/range.h"
#include "model/rollup.h"
#include "model/samples.h"

struct profile_builder {
    const struct feed *feed;
    struct profile *profile;
    struct selection selection;
    struct scope scope;
    struct contexts contexts;
    struct image_view view;
    struct peak_sums *peaks;
    struct counter_sums *counters;
    struct sample_sums *samples; /* null unless the capture has some */
    const struct image_stacks *image_stacks;
    struct wait_graph waits; /* of the image */
    struct shortfalls shortfalls;
    bool has_recorded_time; /* in the range, in any capture */
};

struct profile_builder *profile_builder_create(const struct feed *feed)
{
    struct profile_builder *builder = xcalloc(1, sizeof *builder);
    builder->feed = feed;
    builder->profile = profile_create();
    builder->view =
        (struct image_view){.scope = &builder->scope,
                            .stacks = stack_table_create(builder->profile, &builder->selection),
                            .contexts = &builder->contexts};
    builder->peaks = peak_sums_create(builder->view.stacks);
    builder->counters = counter_sums_create(&builder->view, builder->peaks, &feed->sink);
    return builder;
}

bool profile_builder_begin(struct profile_builder *builder, struct error *error)
{
    static const struct filter everything;
    const struct filter *filter = builder->feed->filter ?: &everything;
    builder->profile->selection = name_adopt(builder->profile, filter_describe(filter));
    lookup_begin(builder->profile, filter, builder->feed->sought_functions);
    return selection_begin(&builder->selection, filter, builder->profile, error);
}

bool profile_builder_begin_capture(struct profile_builder *builder, const struct survey *survey,
                                   struct error *error)
{
    const struct feed *feed = builder->feed;
    if (!scope_resolve(&builder->scope, survey, &builder->selection, builder->profile,
                       !feed->totals_only, error))
        return false;
    if (builder->scope.has_stacks)
        lookup_short_names(builder->profile, survey);
    stack_table_begin_capture(builder->view.stacks, survey->function_names);
    if (survey->sampling.period_ns)
        builder->samples = sample_sums_create(&builder->scope, builder->view.stacks, &feed->sink);
    durations_add(&builder->scope);
    builder->has_recorded_time |= range_check(&builder->scope, feed->may_cut_stalls);
    if (feed->sink.begin_capture)
        feed->sink.begin_capture(feed->sink.context, &builder->scope);
    return true;
}

bool profile_builder_selects(const struct profile_builder *builder,
                             const struct surveyed_image *image)
{
    return scope_process(&builder->scope, image)->selected;
}

void profile_builder_begin_image(struct profile_builder *builder,
                                 const struct surveyed_image *image,
                                 const struct image_stacks *stacks)
{
    builder->view.image = image;
    builder->image_stacks = stacks;
    builder->view.process = scope_process_index(&builder->scope, image);
    builder->view.judge = wait_judge_create(&builder->scope, image, stacks);
    stack_table_begin_image(builder->view.stacks, builder->scope.has_stacks ? stacks : NULL);
    contexts_begin(&builder->contexts, &builder->scope, image);
    peak_begin_image(builder->peaks, &builder->scope, image);
    counters_begin_image(builder->counters);
}

static void note_lock_origin(struct profile_builder *builder, const struct record *record)
{
    uint32_t id = scope_lock(&builder->scope, builder->view.image, record->id).id;
    struct lock *lock = &builder->profile->locks.items[id];
    bool is_global = record->lock.origin == HL_LOCK_GLOBAL;
    if (!lock->origin_node && strcmp(lock->origin, "global") != 0)
        lock->origin_node = stack_table_node(
            builder->view.stacks, is_global ? record->lock.initialiser : record->lock.place);
}

static void take_long_wait(struct profile_builder *builder, struct record record)
{
    const struct sink *sink = &builder->feed->sink;
    if (sink->record && wait_judge_long_wait(builder->view.judge, &record.long_wait))
        sink->record(sink->context, &builder->view, &record);
}

void profile_builder_take(struct profile_builder *builder, const struct record *record,
                          uint64_t tick_ns)
{
    const struct sink *sink = &builder->feed->sink;
    if (record->tag == HL_RECORD_COUNTS) {
        counters_take(builder->counters, &record->counts, tick_ns);
        return;
    }
    if (record->tag == HL_RECORD_LONG_WAIT) {
        take_long_wait(builder, *record);
        return;
    }
    if (record->tag == HL_RECORD_FRAME) {
        stack_table_catch_up(builder->view.stacks);
        return;
    }
    if (record->tag == HL_RECORD_LOCK)
        note_lock_origin(builder, record);
    else if (record->tag == HL_RECORD_OPEN_WAIT)
        wait_graph_add_wait(&builder->waits, record->open_wait,
                            builder->contexts.all.items[record->open_wait.context].thread);
    else if (record->tag == HL_RECORD_HELD)
        vec_push(&builder->waits.holds, record->held);
    else
        contexts_take(&builder->contexts, record);
    if (sink->record)
        sink->record(sink->context, &builder->view, record);
}

void profile_builder_end_image(struct profile_builder *builder)
{
    wait_graph_finish(&builder->waits);
    open_waits_count(&builder->waits, &builder->view, builder->counters, &builder->feed->sink);
    wait_graph_free(&builder->waits);
    inspections_count(&builder->view, builder->counters, builder->image_stacks->nodes.count);
    counters_end_image(builder->counters);
    wait_judge_free(builder->view.judge);
    contexts_end(&builder->contexts, builder->peaks);
    if (builder->samples)
        sample_sums_keep_contexts(builder->samples, &builder->contexts);
    contexts_free(&builder->contexts);
    peak_end_image(builder->peaks);
}

void profile_builder_take_event(struct profile_builder *builder, const struct image_stacks *stacks,
                                const struct record *record)
{
    const struct sink *sink = &builder->feed->sink;
    if (builder->samples)
        sample_sums_take(builder->samples, stacks, record);
    if (sink->event)
        sink->event(sink->context, &builder->scope, record);
}

void profile_builder_end_capture(struct profile_builder *builder, const struct image_stacks *stacks)
{
    if (builder->samples)
        sample_sums_finish(builder->samples, stacks);
    sample_sums_free(builder->samples);
    builder->samples = NULL;
    limitations_add_capture(&builder->scope, &builder->shortfalls);
    if (builder->scope.has_stacks)
        lookup_in_symbols(builder->profile, builder->scope.survey->symbols);
    scope_free(&builder->scope);
}

static void complete_profile(struct profile_builder *builder)
{
    struct profile *profile = builder->profile;
    peak_sums_apply(builder->peaks, profile);
    rollup_profile(profile);
    names_shorten(profile);
    profile->is_of_whole_processes = selection_keeps_all_events(&builder->selection);
    if (filter_has_range(builder->selection.filter) && !builder->has_recorded_time)
        range_refuse_unrecorded(profile);
    builder->shortfalls.wait_ns = counter_sums_wait_ns(builder->counters);
    builder->shortfalls.suppressed_bytes = counter_sums_suppressed_bytes(builder->counters);
    limitations_add_last(profile, &builder->selection, &builder->shortfalls);
}

void profile_builder_finish(struct profile_builder *builder, bool loaded)
{
    const struct feed *feed = builder->feed;
    /* First, so that the tables of the load and those of the rollup never add up. */
    stack_table_free(builder->view.stacks);
    builder->view.stacks = NULL;
    if (loaded)
        complete_profile(builder);
    if (feed->sink.end)
        feed->sink.end(feed->sink.context, loaded ? builder->profile : NULL);
    if (loaded && feed->profile)
        *feed->profile = builder->profile;
    else
        profile_free(builder->profile);
    counter_sums_free(builder->counters);
    sample_sums_free(builder->samples);
    peak_sums_free(builder->peaks);
    scope_free(&builder->scope);
    selection_free(&builder->selection);
    free(builder);
}
