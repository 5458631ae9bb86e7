/* Gives each group of locks a name that survives a rebuild:
 *     store_lock, cache+0x28, shards[]    a global, a member of one, an array of locks
 *     init@FUNCTION                       initialised there
 *     alloc@FUNCTION+0x28                 inside a block allocated there
 *     use@FUNCTION                        first used there
 * Where several places share a name, the second in source order gets #2, and so on. */
#include "model/loader.h"

#define ANY_OFFSET UINT64_MAX

static struct symbol_module *module_of(const struct lock_survey *survey, uint32_t module)
{
    return module ? survey->modules.items[module - 1] : NULL;
}

/* The innermost frame that is the user's code; failing that, the innermost of the runtime's. */
static void name_by_site(struct loader *loader, const struct lock_survey *survey, uint32_t node,
                         struct lock_origin *origin)
{
    bool has_fallback = false;
    origin->base = "(no stack)";
    for (; node; node = survey->nodes.items[node - 1].parent) {
        uint32_t frame_id = survey->nodes.items[node - 1].location;
        struct frame_record frame =
            frame_id ? survey->frames.items[frame_id - 1] : (struct frame_record){0};
        struct symbol_module *module = module_of(survey, frame.module);
        const struct code_symbol *code =
            symbols_code(loader->capture.symbols, module, frame.address);
        for (uint32_t i = code->count; module && i-- > 0;) {
            const struct source_frame *source = &code->frames[i];
            enum role role =
                function_role(source->function, symbol_module_path(module), source->file);
            if (role == ROLE_PRIMITIVE || (role == ROLE_RUNTIME && has_fallback))
                continue;
            origin->base = name_intern(loader->profile, source->function)->text;
            origin->module = name_intern(loader->profile, symbol_module_path(module))->text;
            origin->position = source->line ? source->line : frame.address;
            if (role != ROLE_RUNTIME)
                return;
            has_fallback = true;
        }
    }
}

static void take_lock(struct loader *loader, const struct lock_survey *survey,
                      struct surveyed_image *image, const struct lock_record *record)
{
    struct lock_origin origin = {.kind = record->origin,
                                 .module = "",
                                 .offset = record->offset,
                                 .rwlock = record->type == HL_LOCK_RWLOCK};
    if (origin.kind == HL_LOCK_GLOBAL) {
        struct symbol_module *module = module_of(survey, record->place);
        const struct data_symbol *data =
            symbols_data(loader->capture.symbols, module, record->offset);
        origin.base = name_intern(loader->profile, data->name)->text;
        if (module)
            origin.module = name_intern(loader->profile, symbol_module_path(module))->text;
        origin.position = record->offset - data->offset;
        origin.offset = data->offset;
        if (!data->size && record->initialiser) {
            origin.kind = HL_LOCK_INITIALISED;
            name_by_site(loader, survey, record->initialiser, &origin);
        }
    } else {
        name_by_site(loader, survey, record->place, &origin);
    }
    if (origin.kind == HL_LOCK_ARRAY) {
        origin.kind = HL_LOCK_ALLOCATED;
        origin.offset = ANY_OFFSET;
    }
    vec_push(&image->locks, (uint32_t)loader->capture.lock_origins.count);
    vec_push(&loader->capture.lock_origins, origin);
}

void lock_survey_take(struct loader *loader, struct lock_survey *survey,
                      struct surveyed_image *image, const struct record *record)
{
    if (record->tag == HL_RECORD_MODULE) {
        vec_push(&survey->modules, symbols_module(loader->capture.symbols, &record->module));
    } else if (record->tag == HL_RECORD_FRAME) {
        vec_push(&survey->frames, record->frame);
    } else if (record->tag == HL_RECORD_LOCK) {
        take_lock(loader, survey, image, &record->lock);
    } else if (record->tag == HL_RECORD_NODES) {
        for (uint32_t i = 0; i < record->nodes.count; i++)
            vec_push(&survey->nodes, (struct node){i ? record->id + i - 1 : record->nodes.parent,
                                                   record->nodes.frames[i]});
    }
}

void lock_survey_free(struct lock_survey *survey)
{
    vec_free(&survey->modules);
    vec_free(&survey->frames);
    vec_free(&survey->nodes);
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_names(const struct lock_origin *a, const struct lock_origin *b)
{
    return a->kind != b->kind ? compare_numbers(a->kind, b->kind) : strcmp(a->base, b->base);
}

static int compare_places(const struct lock_origin *a, const struct lock_origin *b)
{
    int order = compare_names(a, b);
    order = order ? order : strcmp(a->module, b->module);
    return order ? order : compare_numbers(a->position, b->position);
}

static int compare_origins(const void *left, const void *right)
{
    const struct lock_origin *a = *(struct lock_origin *const *)left;
    const struct lock_origin *b = *(struct lock_origin *const *)right;
    return compare_places(a, b) ? compare_places(a, b) : compare_numbers(a->offset, b->offset);
}

static void join_group(struct loader *loader, struct lock_origin *origin, unsigned ordinal,
                       bool is_array)
{
    static const char *const prefixes[] = {"", "init@", "alloc@", "alloc@", "use@"};
    static const char *const kinds[] = {"global", "initialised", "allocated", "allocated",
                                        "first used"};
    struct profile *profile = loader->profile;
    char *text = xasprintf("%s%s", prefixes[origin->kind], origin->base);
    if (ordinal > 1)
        text_append(&text, "#%u", ordinal);
    if (is_array)
        text_append(&text, "[]");
    else if (origin->offset)
        text_append(&text, "+0x%llx", (unsigned long long)origin->offset);
    struct name *name = name_intern(profile, text);
    free(text);
    if (!name->lock) {
        name->lock = (uint32_t)profile->locks.count;
        vec_push(&profile->locks, (struct lock){.name = name->text, .origin = kinds[origin->kind]});
    }
    origin->lock = name->lock;
    profile->locks.items[name->lock].rwlock |= origin->rwlock;
    origin->selected = selection_admits(loader, SELECT_LOCK, name->text);
    origin->selected |= selection_admits(loader, SELECT_LOCK, origin->base);
}

void lock_names_assign(struct loader *loader)
{
    VEC(struct lock_origin *) sorted = {0};
    vec_each (origin, &loader->capture.lock_origins)
        vec_push(&sorted, origin);
    vec_sort(&sorted, compare_origins);
    unsigned ordinal = 0;
    for (size_t first = 0, end = 0; first < sorted.count; first = end) {
        struct lock_origin **origins = sorted.items;
        size_t offsets = 1;
        for (end = first + 1; end < sorted.count && !compare_places(origins[first], origins[end]);
             end++)
            offsets += origins[end]->offset != origins[end - 1]->offset;
        ordinal = first && !compare_names(origins[first - 1], origins[first]) ? ordinal + 1 : 1;
        bool is_array = offsets >= HL_LOCK_MAX_OFFSETS || origins[end - 1]->offset == ANY_OFFSET;
        for (size_t i = first; i < end; i++)
            join_group(loader, origins[i], ordinal, is_array);
    }
    vec_free(&sorted);
}

static const struct lock_origin *origin_of(const struct loader *loader, uint32_t image_lock)
{
    const struct surveyed_image *image = loader->image.surveyed;
    return image_lock && image_lock <= image->locks.count
               ? &loader->capture.lock_origins.items[image->locks.items[image_lock - 1]]
               : NULL;
}

uint32_t loader_lock(struct loader *loader, uint32_t image_lock)
{
    const struct lock_origin *origin = origin_of(loader, image_lock);
    return origin ? origin->lock : 0;
}

bool loader_selects_lock(struct loader *loader, uint32_t image_lock)
{
    if (!selection_uses(loader, SELECT_LOCK))
        return true;
    const struct lock_origin *origin = origin_of(loader, image_lock);
    return origin && origin->selected;
}
