#include "model/contexts.h"

#include "model/names.h"

static uint32_t thread_index(const struct contexts *contexts, uint32_t image_thread)
{
    const struct scope *scope = contexts->scope;
    return scope->first_threads[contexts->image - scope->survey->images.items] + image_thread - 1;
}

static bool selects_thread(const struct contexts *contexts, uint32_t image_thread)
{
    struct selection *selection = contexts->scope->selection;
    if (!image_thread)
        return !selection_uses(selection, SELECT_THREAD);
    const struct thread *thread = &contexts->image->threads.items[image_thread - 1];
    bool by_name = selection_admits(selection, SELECT_THREAD, thread->name);
    return selection_admits_number(selection, SELECT_THREAD, thread->tid) || by_name;
}

static void add_context(struct contexts *contexts, struct context_record record, const char *phase)
{
    const struct scope *scope = contexts->scope;
    vec_push(&contexts->all,
             (struct image_context){.thread = record.thread,
                                    .phase = *phase ? phase_intern(scope->profile, phase) : 0,
                                    .segment = record.segment,
                                    .selected = selects_thread(contexts, record.thread) &&
                                                contexts->segments.items[record.segment].selected,
                                    .phase_selected = selection_admits(
                                        scope->selection, SELECT_PHASE, *phase ? phase : NULL)});
}

static void add_segment(struct contexts *contexts, struct segment_record record)
{
    const struct scope *scope = contexts->scope;
    const struct image_segment *segments = contexts->segments.items,
                               *outer = &segments[record.parent];
    const char *name = contexts->names.items[record.name];
    struct image_segment segment = {
        .parent = record.parent, .segment = segment_intern(scope->profile, name), .path = name};
    /* The recorder nests far less deep; this bounds what a damaged file can cost. */
    if (record.parent && strlen(outer->path) < HL_MAX_TEXT_BYTES)
        segment.path = name_adopt(scope->profile, xasprintf("%s/%s", outer->path, name));
    else
        segment.parent = 0;
    segment.named = selection_matches(scope->selection, SELECT_SEGMENT, name);
    segment.named |= selection_matches_path(scope->selection, segment.path);
    segment.selected = segment.named || outer->selected;
    for (uint32_t around = segment.parent; around; around = segments[around].parent)
        segment.repeated |= segments[around].segment == segment.segment;
    vec_push(&contexts->segments, segment);
}

void contexts_begin(struct contexts *contexts, const struct scope *scope,
                    const struct surveyed_image *image)
{
    *contexts = (struct contexts){.scope = scope, .image = image};
    vec_push(&contexts->names, "");
    vec_push(&contexts->segments,
             (struct image_segment){.selected = !selection_uses(scope->selection, SELECT_SEGMENT)});
    add_context(contexts, (struct context_record){0}, "");
}

void contexts_take(struct contexts *contexts, const struct record *record)
{
    if (record->tag == HL_RECORD_NAME)
        vec_push(&contexts->names, name_intern(contexts->scope->profile, record->name.bytes)->text);
    else if (record->tag == HL_RECORD_SEGMENT)
        add_segment(contexts, record->segment);
    else if (record->tag == HL_RECORD_CONTEXT)
        add_context(contexts, record->context, contexts->names.items[record->context.phase]);
}

uint32_t contexts_add(struct contexts *contexts, uint32_t thread, uint32_t phase, uint32_t segment)
{
    add_context(contexts,
                (struct context_record){
                    .thread = thread, .segment = segment < contexts->segments.count ? segment : 0},
                contexts->scope->survey->phases.items[phase] ?: "");
    return (uint32_t)contexts->all.count - 1;
}

uint32_t contexts_thread(struct contexts *contexts, uint32_t context)
{
    uint32_t thread = contexts->all.items[context].thread;
    if (thread)
        return thread_index(contexts, thread);
    if (!contexts->unknown_thread) {
        struct profile *profile = contexts->scope->profile;
        uint64_t start_ns = contexts->image->process.start_ns;
        vec_push(&profile->threads,
                 (struct thread){.process = scope_process_index(contexts->scope, contexts->image),
                                 .name = "(unknown)",
                                 .start_ns = start_ns,
                                 .end_ns = start_ns});
        contexts->unknown_thread = (uint32_t)profile->threads.count;
    }
    return contexts->unknown_thread - 1;
}

const char *contexts_segment(const struct contexts *contexts, uint32_t context)
{
    uint32_t segment = contexts->segments.items[contexts->all.items[context].segment].segment;
    return segment ? contexts->scope->profile->segments.items[segment - 1].name : NULL;
}

bool contexts_select(const struct contexts *contexts, uint32_t context)
{
    return contexts->all.items[context].selected && contexts->all.items[context].phase_selected;
}

static void add_with_peak(struct tally *tally, const struct image_context *context)
{
    tally_add(tally, &context->tally);
    tally_add_amount(tally, SUM_PEAK_BYTES, context->peak);
}

static void add_to_profile(struct contexts *contexts, struct image_context *context,
                           struct peak_sums *peaks)
{
    struct profile *profile = contexts->scope->profile;
    /* A phase has been given the frees made in it, so it does not take these. */
    if (context->phase)
        tally_add(&profile->phases.items[context->phase - 1].tally, &context->tally);
    tally_add_amount(&context->tally, SUM_GROWTH_BYTES, context->shrinkage);
    sum_add(&context->tally.sums[SUM_MAPPED_GROWTH_BYTES], context->resident_growth_bytes);
    uint32_t thread = contexts_thread(contexts, (uint32_t)(context - contexts->all.items));
    add_with_peak(&profile->threads.items[thread].tally, context);
    add_with_peak(&scope_process(contexts->scope, contexts->image)->tally, context);
    tally_add(&profile->totals, &context->tally);
    for (uint32_t id = context->segment; id; id = contexts->segments.items[id].parent) {
        const struct image_segment *segment = &contexts->segments.items[id];
        if (segment->repeated)
            continue;
        tally_add(&profile->segments.items[segment->segment - 1].tally, &context->tally);
        if (peaks)
            peak_add_part(peaks, PEAK_OF_SEGMENT, segment->segment - 1, context->peak);
    }
}

void contexts_end(struct contexts *contexts, struct peak_sums *peaks)
{
    vec_each (context, &contexts->all) {
        if (!tally_is_empty(&context->tally) || context->peak.bytes || context->shrinkage.bytes ||
            context->resident_growth_bytes)
            add_to_profile(contexts, context, peaks);
        tally_clear(&context->tally);
    }
    vec_free(&contexts->all);
    add_context(contexts, (struct context_record){0}, "");
}

void contexts_free(struct contexts *contexts)
{
    vec_free(&contexts->names);
    vec_free(&contexts->segments);
    vec_free(&contexts->all);
}
