#include "model/stacks.h"

#include "base/id_map.h"
#include "model/names.h"
#include "model/node_index.h"

enum {
    MARK_FOCUSED = 1,
    MARK_EXCLUDED = 2,
    MARK_HIDDEN = 4,
    MARK_SUPPRESSED = 8,
    MARK_IN_FILE = 16,
    MARK_IN_ALLOCATOR = 32,
};

/* Tables by node are zeroed this far ahead, rather than a few items at a time. */
enum { SPARE_NODES = 256 };

/* What one address stands for: a run of `code_locations`, less the hidden ones. */
struct code {
    uint32_t first, count;
    uint8_t marks;
    bool resolved, is_generated;
};

struct stack_table {
    struct profile *profile;
    struct selection *selection;
    VEC(uint8_t) function_marks;
    VEC(uint32_t) node_stacks; /* by node: its stack's index plus one, or 0 */
    struct id_map function_files, locations;
    struct node_index children;

    /* Of the capture. */
    struct function_names *names;
    VEC(struct code) codes; /* by code_symbol.index */
    VEC(uint32_t) code_locations;

    /* Of the image, by its ids. */
    const struct image_stacks *image;
    VEC(struct code) frame_codes;
    uint8_t all_marks;           /* of those */
    VEC(uint8_t) node_marks;     /* only as far as they have been needed */
    VEC(uint32_t) profile_nodes; /* plus one; 0 until it is needed */
};

struct stack_table *stack_table_create(struct profile *profile, struct selection *selection)
{
    struct stack_table *table = xcalloc(1, sizeof *table);
    *table = (struct stack_table){.profile = profile, .selection = selection};
    return table;
}

void stack_table_free(struct stack_table *table)
{
    vec_free(&table->function_marks);
    vec_free(&table->node_stacks);
    id_map_free(&table->function_files);
    id_map_free(&table->locations);
    node_index_free(&table->children);
    vec_free(&table->codes);
    vec_free(&table->code_locations);
    vec_free(&table->frame_codes);
    vec_free(&table->node_marks);
    vec_free(&table->profile_nodes);
    free(table);
}

static uint8_t marks_of(struct selection *selection, struct function_name name)
{
    /* Such a function is there even if nothing ever waited under it. */
    selection_matches_function(selection, SELECT_LOCK_FN, name);
    return (selection_matches_function(selection, SELECT_FOCUS, name) ? MARK_FOCUSED : 0) |
           (selection_matches_function(selection, SELECT_EXCLUDE, name) ? MARK_EXCLUDED : 0) |
           (selection_matches_function(selection, SELECT_HIDE, name) ? MARK_HIDDEN : 0);
}

/* Where scripts have frames of their own, their interpreter's are not code that a user would
 * change. */
static enum role role_of(const struct stack_table *table, const struct code_symbol *code,
                         const struct source_frame *source, const char *module)
{
    enum role role = frame_role(code, source);
    return (role == ROLE_CODE || role == ROLE_CANDIDATE) && code->kind == CODE_NATIVE &&
                   symbols_have_scripts(table->image->symbols) && module_is_interpreter(module)
               ? ROLE_INTERPRETER
               : role;
}

static uint32_t intern_function(struct stack_table *table, const struct code_symbol *code,
                                const struct source_frame *source, const char *shown)
{
    struct profile *profile = table->profile;
    struct name *name = name_intern(profile, shown);
    if (name->function)
        return name->function;
    name->function = (uint32_t)profile->functions.count;
    const char *module = code->module ? symbol_module_path(code->module) : "";
    const char *module_name =
        code->kind == CODE_JIT ? "JIT code" : function_names_module(table->names, code->module);
    vec_push(&profile->functions,
             (struct function){.name = name->text,
                               .module = name_intern(profile, module)->text,
                               .module_name = name_intern(profile, module_name)->text,
                               .unnamed = source == code->frames && !code->named});
    struct function_name alone = {.shown = shown};
    vec_push(&profile->index->roles,
             selection_matches_function(table->selection, SELECT_ALLOC_FN, alone)
                 ? ROLE_DECLARED
                 : role_of(table, code, source, module));
    vec_extend_to(&table->function_marks, profile->functions.count);
    table->function_marks.items[name->function] = marks_of(table->selection, alone);
    return name->function;
}

/* Patterns may pick a frame by more than its function's name. */
static uint8_t further_marks(struct stack_table *table, uint32_t function,
                             const struct source_frame *source, const char *other_name)
{
    struct selection *selection = table->selection;
    struct function_name other = {.shown = other_name};
    if (other_name && selection_matches_function(selection, SELECT_ALLOC_FN, other))
        table->profile->index->roles.items[function] = ROLE_DECLARED;
    return (other_name ? marks_of(selection, other) : 0) |
           (selection_matches_file(selection, SELECT_FILE, source->file) ? MARK_IN_FILE : 0) |
           (selection_matches_file(selection, SELECT_EXCLUDE_FILE, source->file) ? MARK_EXCLUDED
                                                                                 : 0);
}

static uint32_t intern_location(struct stack_table *table, uint32_t function,
                                const struct code_symbol *code, const struct source_frame *source,
                                const char *other_name)
{
    bool inlined = source != code->frames;
    struct profile *profile = table->profile;
    const struct name *file = source->file ? name_intern(profile, source->file) : NULL;
    const struct name *other = other_name ? name_intern(profile, other_name) : NULL;
    /* In code without a symbol, the other name is what tells one call from another. */
    const struct name *place = other && profile->functions.items[function].unnamed ? other : file;
    uint32_t function_file =
        id_map_intern(&table->function_files, id_pair(function, place ? place->id : 0),
                      (uint32_t)table->function_files.count + 1);
    uint32_t id =
        id_map_intern(&table->locations, id_pair(function_file * 2 + inlined, source->line),
                      (uint32_t)profile->locations.count);
    if (id == profile->locations.count)
        vec_push(&profile->locations,
                 (struct location){function, source->line, file ? file->text : NULL, inlined,
                                   (uint32_t)(code->address - code->function_address),
                                   other ? other->text : NULL});
    return id;
}

static struct code resolve_code(struct stack_table *table, struct code_place place)
{
    const struct code_symbol *symbol = symbols_code(table->image->symbols, place);
    vec_extend_to(&table->codes, (size_t)symbol->index + 1);
    if (table->codes.items[symbol->index].resolved)
        return table->codes.items[symbol->index];
    struct code code = {.first = (uint32_t)table->code_locations.count, .resolved = true};
    code.is_generated =
        !symbol->module && strcmp(symbol->frames->function, GENERATED_CODE_NAME) == 0;
    const char *path = symbol->module ? symbol_module_path(symbol->module) : "";
    const struct suppressions *suppressions = table->selection->filter->suppressions;
    for (uint32_t i = 0; i < symbol->count; i++) {
        const struct source_frame *source = &symbol->frames[i];
        struct function_name name = function_names_of(table->names, symbol, source);
        uint32_t function = intern_function(table, symbol, source, name.shown);
        if (suppressions &&
            (suppressions_match(suppressions, source->function, source->file, path) ||
             (name.other && suppressions_match(suppressions, name.shown, NULL, path))))
            code.marks |= MARK_SUPPRESSED;
        uint8_t marks = table->function_marks.items[function] |
                        further_marks(table, function, source, name.other);
        code.marks |= marks;
        if (table->profile->index->roles.items[function] == ROLE_DECLARED ||
            function_is_allocator(name.shown, path))
            code.marks |= MARK_IN_ALLOCATOR;
        if (marks & MARK_HIDDEN)
            continue;
        vec_push(&table->code_locations,
                 intern_location(table, function, symbol, source, name.other));
        code.count++;
    }
    table->codes.items[symbol->index] = code;
    return code;
}

void stack_table_begin_capture(struct stack_table *table, struct function_names *names)
{
    table->names = names;
    table->codes.count = table->code_locations.count = 0;
}

void stack_table_begin_image(struct stack_table *table, const struct image_stacks *image)
{
    table->image = image;
    table->frame_codes.count = table->node_marks.count = table->profile_nodes.count = 0;
    table->all_marks = 0;
    vec_push(&table->node_marks, 0);
    vec_push(&table->profile_nodes, 1);
    stack_table_catch_up(table);
    /* Where the survey has kept the image's nodes, these tables need not grow in steps. */
    size_t nodes = image ? image->nodes.count + SPARE_NODES : 0;
    vec_reserve(&table->profile_nodes, nodes);
    vec_reserve(&table->node_stacks, nodes);
    vec_reserve(&table->profile->nodes, nodes);
}

void stack_table_catch_up(struct stack_table *table)
{
    const struct image_stacks *image = table->image;
    for (size_t frame = table->frame_codes.count; image && frame < image->frames.count; frame++) {
        vec_push(&table->frame_codes, resolve_code(table, image->frames.items[frame]));
        table->all_marks |= table->frame_codes.items[frame].marks;
    }
}

static uint32_t descend(struct stack_table *table, uint32_t node, struct code code)
{
    const uint32_t *locations = table->code_locations.items;
    /* Frames that no perf map names count as one. */
    if (code.is_generated && code.count &&
        table->profile->nodes.items[node].location == locations[code.first])
        return node;
    for (uint32_t i = code.first; i < code.first + code.count; i++)
        node = node_index_child(&table->children, table->profile, node, locations[i]);
    return node;
}

static uint32_t add_path(struct stack_table *table, uint32_t image_node)
{
    if (image_node >= table->profile_nodes.count)
        vec_extend_to(&table->profile_nodes, (size_t)image_node + SPARE_NODES);
    const struct image_node *image_nodes = table->image->nodes.items;
    const struct code *codes = table->frame_codes.items;
    uint32_t *known = table->profile_nodes.items, pending[READER_MAX_DEPTH], count = 0;
    for (; !known[image_node]; image_node = image_nodes[image_node].parent)
        pending[count++] = image_node;
    uint32_t node = known[image_node] - 1;
    while (count--) {
        node = descend(table, node, codes[image_nodes[pending[count]].frame]);
        known[pending[count]] = node + 1;
    }
    return node;
}

uint32_t stack_table_node(struct stack_table *table, uint32_t image_node)
{
    if (!table->image)
        return 0;
    if (image_node < table->profile_nodes.count && table->profile_nodes.items[image_node])
        return table->profile_nodes.items[image_node] - 1;
    return add_path(table, image_node);
}

static bool has_mark(struct stack_table *table, uint32_t image_node, uint8_t mark)
{
    if (!(table->all_marks & mark))
        return false;
    while (table->node_marks.count <= image_node) {
        struct image_node next = table->image->nodes.items[table->node_marks.count];
        vec_push(&table->node_marks,
                 table->node_marks.items[next.parent] | table->frame_codes.items[next.frame].marks);
    }
    return table->node_marks.items[image_node] & mark;
}

bool stack_table_selects(struct stack_table *table, uint32_t image_node)
{
    return !has_mark(table, image_node, MARK_EXCLUDED) &&
           (!selection_uses(table->selection, SELECT_FOCUS) ||
            has_mark(table, image_node, MARK_FOCUSED)) &&
           (!selection_uses(table->selection, SELECT_FILE) ||
            has_mark(table, image_node, MARK_IN_FILE));
}

bool stack_table_suppresses(struct stack_table *table, uint32_t image_node)
{
    return has_mark(table, image_node, MARK_SUPPRESSED);
}

bool stack_table_is_in_allocator(struct stack_table *table, uint32_t image_node)
{
    return has_mark(table, image_node, MARK_IN_ALLOCATOR);
}

uint32_t stack_table_stack(struct stack_table *table, uint32_t image_node)
{
    struct profile *profile = table->profile;
    uint32_t node = stack_table_node(table, image_node);
    if (node >= table->node_stacks.count)
        vec_extend_to(&table->node_stacks, (size_t)node + SPARE_NODES);
    if (!table->node_stacks.items[node]) {
        vec_push(&profile->stacks, (struct stack){.node = node});
        table->node_stacks.items[node] = (uint32_t)profile->stacks.count;
    }
    return table->node_stacks.items[node] - 1;
}
