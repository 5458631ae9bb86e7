/* An image's contexts: which the filter selects, and their sums by thread, phase and segment. */
#include "model/loader.h"

const char *loader_name(struct loader *loader, uint32_t image_name)
{
    return loader->image.names.items[image_name];
}

static bool selects_thread(struct loader *loader, uint32_t image_thread)
{
    if (!image_thread)
        return !selection_uses(loader, SELECT_THREAD);
    const struct thread *thread =
        &loader->profile->threads.items[loader->image.surveyed->first_thread + image_thread - 1];
    bool by_name = selection_admits(loader, SELECT_THREAD, thread->name);
    return selection_admits_number(loader, SELECT_THREAD, thread->tid) || by_name;
}

static void add_context(struct loader *loader, struct context_record record)
{
    struct image_state *image = &loader->image;
    const char *phase_name = loader_name(loader, record.phase);
    uint32_t phase = *phase_name ? phase_intern(loader->profile, phase_name) : 0;
    vec_push(&image->contexts,
             (struct image_context){.thread = record.thread,
                                    .phase = phase,
                                    .segment = record.segment,
                                    .selected = selects_thread(loader, record.thread) &&
                                                image->segments.items[record.segment].selected,
                                    .phase_selected = selection_admits_phase(loader, phase)});
}

static void add_segment(struct loader *loader, struct segment_record record)
{
    struct image_state *image = &loader->image;
    const struct image_segment *segments = image->segments.items, *outer = &segments[record.parent];
    const char *name = loader_name(loader, record.name);
    struct image_segment segment = {
        .parent = record.parent, .segment = segment_intern(loader->profile, name), .path = name};
    /* The recorder nests far less deep; this bounds what a damaged file can cost. */
    if (record.parent && strlen(outer->path) < HL_MAX_TEXT_BYTES)
        segment.path = name_adopt(loader->profile, xasprintf("%s/%s", outer->path, name));
    else
        segment.parent = 0;
    segment.named = selection_matches(loader, SELECT_SEGMENT, name);
    segment.named |= selection_matches_path(loader, segment.path);
    segment.selected = segment.named || outer->selected;
    for (uint32_t around = segment.parent; around; around = segments[around].parent)
        segment.repeated |= segments[around].segment == segment.segment;
    vec_push(&image->segments, segment);
}

void contexts_begin_image(struct loader *loader)
{
    vec_push(&loader->image.names, "");
    vec_push(&loader->image.segments,
             (struct image_segment){.selected = !selection_uses(loader, SELECT_SEGMENT)});
    add_context(loader, (struct context_record){0});
}

void contexts_take(struct loader *loader, const struct record *record)
{
    if (record->tag == HL_RECORD_NAME)
        vec_push(&loader->image.names, name_intern(loader->profile, record->name.bytes)->text);
    else if (record->tag == HL_RECORD_SEGMENT)
        add_segment(loader, record->segment);
    else if (record->tag == HL_RECORD_CONTEXT)
        add_context(loader, record->context);
}

uint32_t loader_context_thread(struct loader *loader, uint32_t image_context)
{
    struct image_state *image = &loader->image;
    uint32_t thread = image->contexts.items[image_context].thread;
    if (thread)
        return image->surveyed->first_thread + thread - 1;
    if (!image->unknown_thread) {
        const struct process *process = loader_process(loader, image->surveyed);
        vec_push(&loader->profile->threads, (struct thread){.process = image->surveyed->process,
                                                            .name = "(unknown)",
                                                            .start_ns = process->start_ns,
                                                            .end_ns = process->start_ns});
        image->unknown_thread = (uint32_t)loader->profile->threads.count;
    }
    return image->unknown_thread - 1;
}

const char *loader_context_segment(struct loader *loader, uint32_t image_context)
{
    const struct image_state *image = &loader->image;
    uint32_t segment = image->segments.items[image->contexts.items[image_context].segment].segment;
    return segment ? loader->profile->segments.items[segment - 1].name : NULL;
}

bool loader_selects_context(struct loader *loader, uint32_t image_context)
{
    const struct image_context *context = &loader->image.contexts.items[image_context];
    return context->selected && context->phase_selected;
}

static void add_with_peak(struct tally *tally, const struct image_context *context)
{
    tally_add(tally, &context->tally);
    tally_add_amount(tally, SUM_PEAK_BYTES, context->peak);
}

void contexts_end_image(struct loader *loader)
{
    struct profile *profile = loader->profile;
    struct image_state *image = &loader->image;
    vec_each (context, &image->contexts) {
        if (tally_is_empty(&context->tally) && !context->peak.bytes && !context->shrinkage.bytes) {
            tally_clear(&context->tally);
            continue;
        }
        /* A phase has been given the frees made in it, so it does not take these. */
        if (context->phase)
            tally_add(&profile->phases.items[context->phase - 1].tally, &context->tally);
        tally_add_amount(&context->tally, SUM_GROWTH_BYTES, context->shrinkage);
        uint32_t thread =
            loader_context_thread(loader, (uint32_t)(context - image->contexts.items));
        add_with_peak(&profile->threads.items[thread].tally, context);
        add_with_peak(&loader_process(loader, image->surveyed)->tally, context);
        tally_add(&profile->totals, &context->tally);
        for (uint32_t id = context->segment; id; id = image->segments.items[id].parent) {
            const struct image_segment *segment = &image->segments.items[id];
            if (segment->repeated)
                continue;
            tally_add(&profile->segments.items[segment->segment - 1].tally, &context->tally);
            peak_add_part(loader, PEAK_OF_SEGMENT, segment->segment - 1, context->peak);
        }
        tally_clear(&context->tally);
    }
}
