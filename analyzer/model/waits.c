#include "model/waits.h"

#include "model/names.h"
#include "model/runtime_frames.h"

struct verdict {
    enum frame_meaning meaning; /* MEANS_NOTHING if the frames do not say */
    uint32_t lock;              /* an id past the image's own, or 0 to keep the counter's */
};

struct wait_judge {
    const struct scope *scope;
    const struct surveyed_image *image;
    const struct image_stacks *stacks;
    struct id_map verdict_ids, lock_ids;
    VEC(struct verdict) verdicts;
    VEC(struct scoped_name) locks;
};

struct wait_judge *wait_judge_create(const struct scope *scope, const struct surveyed_image *image,
                                     const struct image_stacks *stacks)
{
    struct wait_judge *judge = xcalloc(1, sizeof *judge);
    *judge = (struct wait_judge){.scope = scope, .image = image, .stacks = stacks};
    return judge;
}

void wait_judge_free(struct wait_judge *judge)
{
    id_map_free(&judge->verdict_ids);
    id_map_free(&judge->lock_ids);
    vec_free(&judge->verdicts);
    vec_free(&judge->locks);
    free(judge);
}

struct scoped_name wait_judge_lock(const struct wait_judge *judge, uint32_t image_lock)
{
    size_t own = judge->image->locks.count;
    return image_lock > own && image_lock - own <= judge->locks.count
               ? judge->locks.items[image_lock - own - 1]
               : scope_lock(judge->scope, judge->image, image_lock);
}

/* `caller` may be null. */
static uint32_t name_lock(struct wait_judge *judge, const char *name, const char *caller)
{
    const struct scope *scope = judge->scope;
    size_t fresh = judge->image->locks.count + judge->locks.count + 1;
    if (!scope->has_stacks || fresh >> HL_LOCK_BITS)
        return 0;
    const char *whole =
        caller ? name_adopt(scope->profile, xasprintf("%s@%s", name, caller)) : name;
    uint32_t lock = lock_intern(scope->profile, whole, "runtime", HL_LOCK_RUNTIME);
    uint32_t id = id_map_intern(&judge->lock_ids, lock, (uint32_t)fresh);
    bool by_whole = selection_admits(scope->selection, SELECT_LOCK, whole);
    bool by_name = selection_admits(scope->selection, SELECT_LOCK, name);
    if (id == fresh)
        vec_push(&judge->locks, (struct scoped_name){lock, by_whole || by_name});
    return id;
}

/* Whether a frame that is not in the table may be part of the runtime that waits. Stripped, that
 * has functions without names between its wait and one that it exports. */
static bool is_passed_over(const struct stack_cursor *at,
                           const struct symbol_module *waiting_module)
{
    if (!at->named)
        return at->code->module && at->code->module == waiting_module;
    enum role role = stack_cursor_role(at);
    return role == ROLE_RUNTIME || role == ROLE_PRIMITIVE;
}

static bool applies(const struct runtime_frame *row, unsigned nature, bool is_in_waiting_module)
{
    return row && !(row->traits & FRAME_ON_CONDITION && nature != HL_NATURE_CONDITION) &&
           !(row->traits & FRAME_ON_FUTEX && nature != HL_NATURE_UNKNOWN) &&
           !(row->traits & FRAME_IS_CALLER && !is_in_waiting_module);
}

/* The row that has the last word, among the frames up to the first of the program's own. */
static const struct runtime_frame *find_row(const struct image_stacks *stacks, uint32_t node,
                                            unsigned nature)
{
    const struct runtime_frame *deciding = NULL;
    struct stack_cursor at = stack_cursor_at(stacks, node);
    const struct symbol_module *waiting_module = at.source ? at.code->module : NULL;
    for (; at.source; stack_cursor_step(&at)) {
        /* The interpreter's own frames, further out, say what it waits for. */
        if (at.code->kind == CODE_PYTHON)
            continue;
        const struct runtime_frame *row = runtime_frame_find(at.source->function);
        if (!applies(row, nature, at.code->module == waiting_module)) {
            if (is_passed_over(&at, waiting_module))
                continue;
            break;
        }
        if (row->meaning && !(row->traits & FRAME_YIELDS))
            return row;
        if (row->meaning && !deciding)
            deciding = row;
    }
    return deciding && deciding->traits & FRAME_IF_ALONE && at.source ? NULL : deciding;
}

static const char *find_caller(const struct image_stacks *stacks, uint32_t node)
{
    for (struct stack_cursor at = stack_cursor_at(stacks, node); at.source; stack_cursor_step(&at))
        if (at.named &&
            (stack_cursor_role(&at) == ROLE_CODE || stack_cursor_role(&at) == ROLE_CANDIDATE))
            return at.source->function;
    return NULL;
}

static bool is_declared_a_lock(const struct wait_judge *judge, uint32_t node)
{
    struct selection *selection = judge->scope->selection;
    if (!selection_uses(selection, SELECT_LOCK_FN))
        return false;
    struct stack_cursor at = stack_cursor_at(judge->stacks, node);
    while (at.source &&
           !selection_matches_function(
               selection, SELECT_LOCK_FN,
               function_names_of(judge->scope->survey->function_names, at.code, at.source)))
        stack_cursor_step(&at);
    return at.source;
}

static struct verdict read_frames(struct wait_judge *judge, uint32_t node, unsigned nature)
{
    uint32_t id = id_map_intern(&judge->verdict_ids, id_pair(node, nature),
                                (uint32_t)judge->verdicts.count + 1);
    if (id <= judge->verdicts.count)
        return judge->verdicts.items[id - 1];
    const struct runtime_frame *row = find_row(judge->stacks, node, nature);
    struct verdict verdict = {.meaning = row ? row->meaning : MEANS_NOTHING};
    if (row && row->lock_name)
        verdict.lock = name_lock(
            judge, row->lock_name,
            row->traits & FRAME_NAMES_BY_CALLER ? find_caller(judge->stacks, node) : NULL);
    if (is_declared_a_lock(judge, node))
        verdict.meaning = MEANS_LOCK;
    vec_push(&judge->verdicts, verdict);
    return verdict;
}

/* MEANS_NOTHING for what is not a wait of ours. */
static struct verdict judge_wait(struct wait_judge *judge, unsigned nature, uint32_t waiter,
                                 uint32_t waker)
{
    if (nature == HL_NATURE_LOCK)
        return (struct verdict){MEANS_LOCK, 0};
    struct verdict verdict = read_frames(judge, waiter, nature);
    if (verdict.meaning == MEANS_LOCK)
        return verdict;
    if (nature == HL_NATURE_INPUT)
        return (struct verdict){MEANS_NOTHING, 0};
    if (verdict.meaning == MEANS_IDLE || verdict.meaning == MEANS_OTHER)
        return verdict;
    if (nature == HL_NATURE_USED_AS_LOCK)
        verdict.meaning = read_frames(judge, waker, nature).meaning == MEANS_THREAD_ENDS
                              ? MEANS_IDLE
                              : MEANS_LOCK;
    else
        verdict.meaning =
            nature == HL_NATURE_IDLE || nature == HL_NATURE_CONDITION ? MEANS_IDLE : MEANS_OTHER;
    return verdict;
}

static size_t recast_as_lock(struct hl_counter out[WAITS_MOST_COUNTERS])
{
    if (hl_key_kind(out->key) != HL_COUNTER_WAIT)
        return 1;
    out[1] = (struct hl_counter){.key = hl_key_with_kind(out->key, HL_COUNTER_LOCK),
                                 .detail = hl_detail_lock(out->detail),
                                 .values[HL_LOCK_ACQUISITIONS] = out->values[HL_WAIT_COUNT]};
    return 2;
}

static size_t recast_as_no_lock(struct hl_counter *out, bool is_idle)
{
    unsigned kind = hl_key_kind(out->key);
    out->key = is_idle ? out->key & ~(uint64_t)HL_KEY_WAIT_ONLY : out->key | HL_NATURE_UNKNOWN;
    if (kind != HL_COUNTER_WAIT && kind != HL_COUNTER_LOCK)
        return kind == HL_COUNTER_BLOCKED_BY && !is_idle;
    if (kind == HL_COUNTER_LOCK)
        *out = (struct hl_counter){out->key, out->detail,
                                   .values[HL_TIMED_NS] = out->values[HL_LOCK_TIMEOUT_NS]};
    out->key = hl_key_with_kind(out->key, HL_COUNTER_IDLE);
    return 1;
}

size_t wait_judge_counter(struct wait_judge *judge, const struct hl_counter *counter,
                          struct hl_counter out[WAITS_MOST_COUNTERS])
{
    uint32_t node = hl_key_node(counter->key), extra = counter->extra;
    unsigned nature = hl_key_nature(counter->key);
    struct verdict verdict = hl_key_kind(counter->key) == HL_COUNTER_CAUSED
                                 ? judge_wait(judge, nature, extra, node)
                                 : judge_wait(judge, nature, node, extra);
    *out = *counter;
    out->key -= nature;
    if (verdict.lock)
        out->detail = verdict.lock | hl_detail_bucket(counter->detail) << HL_LOCK_BITS;
    if (verdict.meaning == MEANS_NOTHING)
        return 0;
    return verdict.meaning == MEANS_LOCK ? recast_as_lock(out)
                                         : recast_as_no_lock(out, verdict.meaning == MEANS_IDLE);
}

bool wait_judge_long_wait(struct wait_judge *judge, struct long_wait_record *wait)
{
    struct verdict verdict =
        judge_wait(judge, hl_key_nature(wait->traits), wait->node, wait->holder_node);
    wait->lock = verdict.lock ?: wait->lock;
    return verdict.meaning == MEANS_LOCK;
}
