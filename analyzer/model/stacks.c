/* Turns an image's frames and nodes into the profile's functions, locations and call tree. */
#include "model/loader.h"

static uint32_t intern_function(struct loader *loader, const struct source_frame *source,
                                const char *module, bool unnamed)
{
    struct profile *profile = loader->profile;
    struct name *name = name_intern(profile, source->function);
    if (name->function)
        return name->function;
    name->function = (uint32_t)profile->functions.count;
    vec_push(&profile->functions, (struct function){.name = name->text,
                                                    .module = name_intern(profile, module)->text,
                                                    .unnamed = unnamed});
    vec_push(&profile->index->roles, selection_matches(loader, SELECT_ALLOC_FN, name->text)
                                         ? ROLE_DECLARED
                                         : function_role(name->text, module, source->file));
    vec_extend_to(&loader->function_marks, profile->functions.count);
    loader->function_marks.items[name->function] =
        (selection_matches(loader, SELECT_FOCUS, name->text) ? MARK_FOCUSED : 0) |
        (selection_matches(loader, SELECT_EXCLUDE, name->text) ? MARK_EXCLUDED : 0) |
        (selection_matches(loader, SELECT_HIDE, name->text) ? MARK_HIDDEN : 0);
    return name->function;
}

static uint32_t intern_location(struct loader *loader, uint32_t function,
                                const struct source_frame *source, bool inlined)
{
    struct profile *profile = loader->profile;
    const struct name *file = source->file ? name_intern(profile, source->file) : NULL;
    uint32_t function_file =
        id_map_intern(&loader->function_files, id_pair(function, file ? file->id : 0),
                      (uint32_t)loader->function_files.count + 1);
    uint32_t id =
        id_map_intern(&loader->locations, id_pair(function_file * 2 + inlined, source->line),
                      (uint32_t)profile->locations.count);
    if (id == profile->locations.count)
        vec_push(&profile->locations,
                 (struct location){function, source->line, file ? file->text : NULL, inlined});
    return id;
}

static uint32_t resolve_code(struct loader *loader, struct symbol_module *module, uint64_t address)
{
    struct capture_state *state = &loader->capture;
    const struct code_symbol *symbol = symbols_code(state->symbols, module, address);
    vec_extend_to(&state->codes, (size_t)symbol->index + 1);
    if (state->codes.items[symbol->index].resolved)
        return symbol->index;
    struct code code = {.first = (uint32_t)state->code_locations.count, .resolved = true};
    for (uint32_t i = 0; i < symbol->count; i++) {
        const struct source_frame *source = &symbol->frames[i];
        uint32_t function = intern_function(
            loader, source, module ? symbol_module_path(module) : "", !i && !symbol->named);
        uint8_t marks = loader->function_marks.items[function];
        code.marks |= marks;
        if (marks & MARK_HIDDEN)
            continue;
        vec_push(&state->code_locations, intern_location(loader, function, source, i > 0));
        code.count++;
    }
    state->codes.items[symbol->index] = code;
    return symbol->index;
}

void stacks_begin_image(struct loader *loader)
{
    vec_extend_to(&loader->first_children, 1);
    vec_push(&loader->image.modules, NULL);
    vec_push(&loader->image.nodes, (struct image_node){.node = 1});
    if (!loader->totals_only)
        vec_push(&loader->image.frames, resolve_code(loader, NULL, HL_FRAME_UNKNOWN));
}

static void take_nodes(struct loader *loader, const struct record *record)
{
    struct image_state *image = &loader->image;
    uint32_t parent = record->nodes.parent;
    for (uint32_t i = 0; i < record->nodes.count; parent = record->id + i++) {
        uint32_t code = image->frames.items[record->nodes.frames[i]];
        vec_push(&image->nodes,
                 (struct image_node){.parent = parent,
                                     .code = code,
                                     .marks = image->nodes.items[parent].marks |
                                              loader->capture.codes.items[code].marks});
    }
}

void stacks_take(struct loader *loader, const struct record *record)
{
    struct image_state *image = &loader->image;
    if (loader->totals_only)
        return;
    if (record->tag == HL_RECORD_MODULE) {
        vec_push(&image->modules, symbols_module(loader->capture.symbols, &record->module));
    } else if (record->tag == HL_RECORD_FRAME) {
        vec_push(&image->frames, resolve_code(loader, image->modules.items[record->frame.module],
                                              record->frame.address));
    } else if (record->tag == HL_RECORD_NODES) {
        take_nodes(loader, record);
    } else if (record->tag == HL_RECORD_LOCK) {
        struct lock *lock = &loader->profile->locks.items[loader_lock(loader, record->id)];
        bool is_global = record->lock.origin == HL_LOCK_GLOBAL;
        if (!lock->origin_node && strcmp(lock->origin, "global") != 0)
            lock->origin_node =
                loader_node(loader, is_global ? record->lock.initialiser : record->lock.place);
    }
}

/* Most nodes have one child, so only the later ones go in the hash table. */
static uint32_t child_of(struct loader *loader, uint32_t parent, uint32_t location)
{
    struct profile *profile = loader->profile;
    uint32_t fresh = (uint32_t)profile->nodes.count, child = loader->first_children.items[parent];
    if (!child)
        child = loader->first_children.items[parent] = fresh;
    else if (profile->nodes.items[child].location != location)
        child = id_map_intern(&loader->nodes, id_pair(parent, location), fresh);
    if (child == fresh) {
        vec_push(&profile->nodes, (struct node){parent, location});
        vec_push(&loader->first_children, 0);
    }
    return child;
}

static uint32_t descend(struct loader *loader, uint32_t node, const struct code *code)
{
    for (uint32_t i = 0; i < code->count; i++)
        node = child_of(loader, node, loader->capture.code_locations.items[code->first + i]);
    return node;
}

uint32_t loader_node(struct loader *loader, uint32_t image_node)
{
    if (loader->totals_only)
        return 0;
    struct image_node *nodes = loader->image.nodes.items;
    uint32_t pending[READER_MAX_DEPTH], count = 0;
    for (; !nodes[image_node].node; image_node = nodes[image_node].parent)
        pending[count++] = image_node;
    uint32_t node = nodes[image_node].node - 1;
    while (count--) {
        struct image_node *next = &nodes[pending[count]];
        node = descend(loader, node, &loader->capture.codes.items[next->code]);
        next->node = node + 1;
    }
    return node;
}

bool loader_selects_node(struct loader *loader, uint32_t image_node)
{
    uint8_t marks = loader->totals_only ? 0 : loader->image.nodes.items[image_node].marks;
    return !(marks & MARK_EXCLUDED) &&
           (marks & MARK_FOCUSED || !selection_uses(loader, SELECT_FOCUS));
}

uint32_t stacks_intern(struct loader *loader, uint32_t image_node)
{
    struct image_node *known = &loader->image.nodes.items[loader->totals_only ? 0 : image_node];
    if (!known->stack) {
        struct profile *profile = loader->profile;
        uint32_t node = loader_node(loader, image_node);
        vec_extend_to(&loader->node_stacks, (size_t)node + 1);
        if (!loader->node_stacks.items[node]) {
            vec_push(&profile->stacks, (struct stack){.node = node});
            loader->node_stacks.items[node] = (uint32_t)profile->stacks.count;
        }
        known->stack = loader->node_stacks.items[node];
    }
    return known->stack - 1;
}
