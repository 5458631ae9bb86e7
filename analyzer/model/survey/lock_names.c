/* Gives each group of locks a name that survives a rebuild:
 *     store_lock, cache+0x28, shards[]    a global, a member of one, an array of locks
 *     init@FUNCTION                       initialised there
 *     alloc@FUNCTION+0x28                 inside a block allocated there
 *     use@FUNCTION                        first used there
 *     malloc arena, stdout                one of the runtime's own
 * Where several places share a name, the second in source order gets #2, and so on. */
#include "model/survey/steps.h"

#define ANY_OFFSET UINT64_MAX

static void name_by_frame(struct lock_origin *origin, const struct stack_cursor *at)
{
    origin->base = at->source->function;
    origin->module = symbol_module_path(at->code->module);
    origin->position = at->source->line ?: at->code->address;
}

/* The innermost frame that is the user's code; failing that, the innermost of the runtime's. An
 * interpreter makes locks for its scripts, so those name them if they can. */
static void name_by_site(const struct image_stacks *stacks, uint32_t node,
                         struct lock_origin *origin)
{
    bool has_fallback = false, is_interpreters = false;
    origin->base = "(no stack)";
    for (struct stack_cursor at = stack_cursor_at(stacks, node); at.source;
         stack_cursor_step(&at)) {
        enum role role = stack_cursor_role(&at);
        if (!at.code->module || role == ROLE_PRIMITIVE || role == ROLE_SCRIPT_LIBRARY ||
            (role == ROLE_RUNTIME && has_fallback) || (is_interpreters && role != ROLE_SCRIPT))
            continue;
        name_by_frame(origin, &at);
        has_fallback = true;
        if (role == ROLE_RUNTIME)
            continue;
        is_interpreters = role != ROLE_SCRIPT && module_is_python(origin->module);
        if (!is_interpreters)
            return;
    }
}

static const char *name_of_kind(enum hl_lock_kind kind)
{
    return kind == HL_LOCK_ARENA      ? "malloc arena"
           : kind == HL_LOCK_CRITICAL ? "omp critical"
           : kind == HL_LOCK_RUNTIME  ? "latch"
                                      : NULL;
}

static const char *name_of_global(const char *symbol)
{
    static const char *const streams[][2] = {
        {"_IO_2_1_stdin_", "stdin"}, {"_IO_2_1_stdout_", "stdout"}, {"_IO_2_1_stderr_", "stderr"}};
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        if (strcmp(symbol, streams[i][0]) == 0)
            return streams[i][1];
    return symbol;
}

struct lock_origin lock_origin_of(const struct image_stacks *stacks,
                                  const struct lock_record *record)
{
    struct lock_origin lock = {
        .origin = record->origin, .kind = record->kind, .module = "", .offset = record->offset};
    if (name_of_kind(lock.kind)) {
        lock.origin = HL_LOCK_GLOBAL;
        lock.base = name_of_kind(lock.kind);
    } else if (lock.origin == HL_LOCK_GLOBAL) {
        struct symbol_module *module = stacks->modules.items[record->place];
        const struct data_symbol *data = symbols_data(stacks->symbols, module, record->offset);
        lock.base = name_of_global(data->name);
        lock.module = module ? symbol_module_path(module) : "";
        lock.position = record->offset - data->offset;
        lock.offset = data->offset;
        if (!data->size && record->initialiser) {
            lock.origin =
                lock_kind_is_wait_only(lock.kind) ? HL_LOCK_FIRST_USED : HL_LOCK_INITIALISED;
            name_by_site(stacks, record->initialiser, &lock);
        }
    } else {
        name_by_site(stacks, record->place, &lock);
    }
    if (lock.origin == HL_LOCK_ARRAY) {
        lock.origin = HL_LOCK_ALLOCATED;
        lock.offset = ANY_OFFSET;
    }
    return lock;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_names(const struct lock_origin *a, const struct lock_origin *b)
{
    return compare_numbers(a->origin, b->origin) ?: strcmp(a->base, b->base);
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

static void join_group(struct survey *survey, struct id_map *groups, struct lock_origin *lock,
                       unsigned ordinal, bool is_array)
{
    static const char *const prefixes[] = {"", "init@", "alloc@", "alloc@", "use@"};
    static const char *const origins[] = {"global", "initialised", "allocated", "allocated",
                                          "first used"};
    char *text = xasprintf("%s%s", prefixes[lock->origin], lock->base);
    if (ordinal > 1)
        text_append(&text, "#%u", ordinal);
    if (is_array)
        text_append(&text, "[]");
    else if (lock->offset)
        text_append(&text, "+0x%llx", (unsigned long long)lock->offset);
    const char *name = pool_take(&survey->strings, text);
    lock->group = id_map_intern(groups, pool_index(name), (uint32_t)survey->locks.count + 1) - 1;
    if (lock->group == survey->locks.count)
        vec_push(&survey->locks,
                 (struct lock_group){name, lock->base, origins[lock->origin], lock->kind});
    struct lock_group *group = &survey->locks.items[lock->group];
    group->kind = lock_kind_of_both(group->kind, lock->kind);
}

void lock_names_assign(struct survey *survey, const lock_origins *all)
{
    struct id_map groups = {0};
    VEC(struct lock_origin *) sorted = {0};
    vec_each (origin, all)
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
            join_group(survey, &groups, origins[i], ordinal, is_array);
    }
    vec_each (image, &survey->images)
        vec_each (lock, &image->locks)
            *lock = all->items[*lock].group;
    vec_free(&sorted);
    id_map_free(&groups);
}
