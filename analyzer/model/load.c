#include "model/load.h"

#include "model/builder.h"

typedef VEC(struct profile_builder *) builder_list;

/* What the feeds need between them. */
struct needs {
    struct survey_options survey;
    bool tick_times, events;
};

/* The second reading of one capture. */
struct pass {
    const struct load *load;
    const builder_list *builders;
    struct needs needs;
    const struct survey *survey;
    size_t capture;
    uint64_t ticks, ticks_read;

    /* Of the image. */
    builder_list takers;
    struct image_stacks stacks;
    bool has_surveyed_stacks; /* which are used instead */
    VEC(uint64_t) tick_times;
};

static struct needs needs_of(const struct feed *feeds, size_t count)
{
    struct needs needs = {0};
    for (const struct feed *feed = feeds; feed < feeds + count; feed++) {
        needs.survey.stacks |= !feed->totals_only;
        needs.survey.each_tick |= feed->filter && filter_has_range(feed->filter);
        needs.tick_times |= feed->sink.counter != NULL;
        needs.events |= feed->sink.event != NULL;
    }
    return needs;
}

static void take_tick(struct pass *pass, const struct tick_record *tick)
{
    if (pass->needs.tick_times)
        vec_push(&pass->tick_times, tick->time_ns);
    if (pass->load->progress && ++pass->ticks_read < pass->ticks)
        pass->load->progress(
            ((double)pass->capture + (double)pass->ticks_read / (double)pass->ticks) /
            (double)pass->load->path_count);
}

static void take_record(void *context, const struct record *record)
{
    struct pass *pass = context;
    uint64_t tick_ns = 0;
    if (record->tag == HL_RECORD_COUNTS)
        tick_ns = pass->needs.tick_times ? pass->tick_times.items[record->counts.tick] : 0;
    else if (record->tag == HL_RECORD_TICK)
        take_tick(pass, &record->tick);
    else if (!pass->has_surveyed_stacks)
        image_stacks_take(&pass->stacks, record);
    if (record->tag == HL_RECORD_NODES)
        return;
    vec_each (builder, &pass->takers)
        profile_builder_take(*builder, record, tick_ns);
}

static void take_event(void *context, const struct record *record)
{
    struct pass *pass = context;
    image_stacks_take(&pass->stacks, record);
    vec_each (builder, pass->builders)
        profile_builder_take_event(*builder, &pass->stacks, record);
}

/* Returns whether any builder selects the image. */
static bool find_takers(struct pass *pass, const struct surveyed_image *image)
{
    pass->takers.count = 0;
    vec_each (builder, pass->builders)
        if (image->file && profile_builder_selects(*builder, image))
            vec_push(&pass->takers, *builder);
    return pass->takers.count;
}

static bool read_image(struct pass *pass, const struct surveyed_image *image, struct error *error)
{
    const struct survey *survey = pass->survey;
    pass->stacks = image_stacks_begin(survey->symbols);
    pass->has_surveyed_stacks = image->file == survey->largest_image;
    vec_each (builder, &pass->takers)
        profile_builder_begin_image(
            *builder, image, pass->has_surveyed_stacks ? &survey->largest_stacks : &pass->stacks);
    uint64_t unwanted =
        pass->has_surveyed_stacks ? RECORD_BIT(HL_RECORD_FRAME) | RECORD_BIT(HL_RECORD_NODES) : 0;
    bool read = image_read(survey->capture, image->file, ~unwanted, take_record, pass, error);
    vec_each (builder, &pass->takers)
        profile_builder_end_image(*builder);
    image_stacks_free(&pass->stacks);
    vec_free(&pass->tick_times);
    return read;
}

static bool read_events(struct pass *pass, struct error *error)
{
    const struct survey *survey = pass->survey;
    pass->stacks = image_stacks_begin(survey->symbols);
    pass->stacks.is_of_events = true;
    bool read = (!pass->needs.events && !survey->sampling.period_ns) ||
                events_read(survey->capture, take_event, pass, error);
    vec_each (builder, pass->builders)
        if (read)
            profile_builder_end_capture(*builder, &pass->stacks);
    image_stacks_free(&pass->stacks);
    return read;
}

static bool run_pass(struct pass *pass, struct error *error)
{
    const struct survey *survey = pass->survey;
    vec_each (builder, pass->builders)
        if (!profile_builder_begin_capture(*builder, survey, error))
            return false;
    vec_each (image, &survey->images)
        pass->ticks += find_takers(pass, image) ? image->ticks : 0;
    vec_each (image, &survey->images)
        if (find_takers(pass, image) && !read_image(pass, image, error))
            return false;
    return read_events(pass, error);
}

static bool load_capture(struct pass pass, struct error *error)
{
    struct survey *survey = survey_open(pass.load->paths[pass.capture], pass.needs.survey, error);
    if (!survey)
        return false;
    pass.survey = survey;
    bool read = run_pass(&pass, error);
    vec_free(&pass.takers);
    survey_close(survey);
    return read;
}

bool load_feeds(struct load load, const struct feed *feeds, size_t feed_count, struct error *error)
{
    builder_list builders = {0};
    for (size_t i = 0; i < feed_count; i++)
        vec_push(&builders, profile_builder_create(&feeds[i]));
    bool loaded = true;
    vec_each (builder, &builders)
        loaded = loaded && profile_builder_begin(*builder, error);
    struct pass pass = {.load = &load, .builders = &builders, .needs = needs_of(feeds, feed_count)};
    for (; loaded && pass.capture < load.path_count; pass.capture++)
        loaded = load_capture(pass, error);
    vec_each (builder, &builders)
        profile_builder_finish(*builder, loaded);
    vec_free(&builders);
    if (load.progress)
        load.progress(1);
    return loaded;
}

struct profile *profile_load(const char *path, struct feed feed, struct error *error)
{
    struct profile *profile = NULL;
    feed.profile = &profile;
    load_feeds((struct load){.paths = &path, .path_count = 1}, &feed, 1, error);
    return profile;
}
