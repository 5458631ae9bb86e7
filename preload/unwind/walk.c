#include "unwind/walk.h"

#include "stream/live_file.h"
#include "sys/memory.h"
#include "unwind/frames.h"

#include <errno.h>
#include <string.h>
#include <ucontext.h>

enum {
    FIRST_CAPACITY = 512,
    STEPS_PER_FRAME = 4, /* its return address, bp, a stored base, and the mark of a lost end */
    RECORD_WORDS = 2,
    MAX_STACK_SWITCHES = 32,
    ENTRY_POINT_BYTES = 16, /* what a program's _start pushes */
};

enum progress { GOES_ON, ENDS, IS_LOST };

/* New steps fill the array of steps from its end downwards, which leaves them outermost first. */
struct walk {
    struct last_walk *last_walk;
    struct step *newest;
    size_t shared;             /* old steps that may yet be shared */
    const uintptr_t *ip, *bp;  /* where this frame's registers are saved */
    const uintptr_t *sp;       /* with a link register, only a lower bound if it was guessed */
    const uintptr_t *link;     /* where that is saved, if this frame was interrupted */
    bool interrupted, guessed; /* how this frame was reached */
    unsigned stack_switches;   /* at signal frames, and from C to a goroutine */
};

static OUT_OF_LINE struct step *grow(struct last_walk *last_walk, struct step *newest,
                                     size_t wanted)
{
    size_t fresh = last_walk->steps ? (size_t)(last_walk->steps + last_walk->capacity - newest) : 0;
    size_t capacity = max_u64(max_u64(last_walk->capacity * 2, wanted), FIRST_CAPACITY);
    struct step *steps = memory_map(capacity * sizeof *steps);
    if (!steps) {
        recording_fail_with(ENOMEM);
        return NULL;
    }
    if (last_walk->steps) {
        memcpy(steps, last_walk->steps, last_walk->count * sizeof *steps);
        memcpy(steps + capacity - fresh, newest, fresh * sizeof *steps);
        memory_unmap(last_walk->steps, last_walk->capacity * sizeof *steps);
    }
    last_walk->steps = steps;
    last_walk->capacity = capacity;
    return steps + capacity - fresh;
}

void last_walk_prepare(struct last_walk *last_walk)
{
    if (!last_walk->steps && grow(last_walk, NULL, 0))
        last_walk->steps[0] = last_walk->steps[last_walk->capacity - 1] = (struct step){0};
}

void last_walk_shrink(struct last_walk *last_walk)
{
    last_walk->count = 0;
    if (last_walk->capacity > FIRST_CAPACITY) {
        memory_unmap(last_walk->steps, last_walk->capacity * sizeof *last_walk->steps);
        last_walk->steps = NULL;
        last_walk->capacity = 0;
    }
}

HOT_INLINE const uintptr_t *read_pointer(struct walk *walk, const uintptr_t *slot)
{
    *--walk->newest = (struct step){.slot = slot, .value = *slot};
    return (const uintptr_t *)*slot;
}

/* True if the last walk has this frame, and all it read further out is unchanged. */
HOT_INLINE bool join(struct walk *walk)
{
    struct step *steps = walk->last_walk->steps;
    size_t i = walk->shared;
    while (i && (steps[i - 1].slot < walk->ip || !steps[i - 1].is_return_address))
        i--;
    walk->shared = i;
    if (!i || steps[i - 1].slot != walk->ip ||
        (ARCH_HAS_LINK_REGISTER && steps[i - 1].words_to_sp != (uint16_t)(walk->sp - walk->ip)))
        return false;
    for (; i; i--) {
        struct step *step = &steps[i - 1];
        /* An outer frame's bp may be saved by an inner one, and so lie elsewhere this time. */
        if (UNLIKELY(step->slot < walk->sp && step->slot != walk->ip))
            step->slot = walk->bp;
        if (*step->slot != step->value) {
            walk->shared = i - 1;
            return false;
        }
    }
    return true;
}

static enum progress leave_signal_frame(struct walk *walk)
{
    const uintptr_t *context = walk->sp + ARCH_SIGNAL_CONTEXT / sizeof *context;
    const uintptr_t *ip = context + ARCH_SIGNAL_IP / sizeof *context;
    const uintptr_t *bp = context + ARCH_SIGNAL_BP / sizeof *context;
    if (++walk->stack_switches > MAX_STACK_SWITCHES ||
        !bounds_allow(&walk->last_walk->bounds, bp) || !bounds_allow(&walk->last_walk->bounds, ip))
        return IS_LOST;
    walk->ip = ip;
    walk->bp = bp;
    walk->sp = (const uintptr_t *)context[ARCH_SIGNAL_SP / sizeof *context];
    walk->link = context + ARCH_SIGNAL_LINK / sizeof *context;
    walk->interrupted = true;
    walk->shared = 0;
    return GOES_ON;
}

/* C code runs on the thread's stack, and the Go code that called it on a goroutine's. */
static enum progress leave_go_frame(struct walk *walk)
{
    struct stack_bounds *bounds = &walk->last_walk->bounds;
    const uintptr_t *saved_bp = read_pointer(walk, walk->bp), *base = saved_bp + RECORD_WORDS;
    if (!saved_bp)
        return ENDS;
    if (saved_bp < walk->sp || bounds_are_own(bounds, walk->ip) != bounds_are_own(bounds, base) ||
        (!walk->stack_switches && !bounds_are_own(bounds, base))) {
        walk->stack_switches++;
        walk->shared = 0;
    }
    if (walk->stack_switches > MAX_STACK_SWITCHES || !bounds_allow(bounds, saved_bp) ||
        !bounds_allow(bounds, base - 1))
        return IS_LOST;
    walk->sp = base;
    walk->ip = base - 1;
    walk->bp = saved_bp;
    return GOES_ON;
}

/* Null if it cannot be told. */
HOT_INLINE const uintptr_t *frame_base(struct walk *walk, uint64_t rule, bool is_sp_guessed)
{
    if (rule_kind(rule) == RULE_FROM_BP)
        return read_pointer(walk, walk->bp) + rule_offset(rule);
    if (!ARCH_HAS_LINK_REGISTER || LIKELY(!is_sp_guessed))
        return walk->sp + rule_offset(rule);
    /* The chain of records that led here goes on through this frame's. */
    struct arch_saves saves = rule_saves(rule);
    return saves.bp == saves.ip + 1 ? read_pointer(walk, walk->bp) + saves.bp : NULL;
}

HOT_INLINE enum progress step_out(struct walk *walk, uint64_t rule)
{
    struct stack_bounds *bounds = &walk->last_walk->bounds;
    enum rule_kind kind = rule_kind(rule);
    const uintptr_t *base = NULL, *saved_bp = NULL;
    bool was_interrupted = walk->interrupted, was_guessed = walk->guessed;
    struct arch_saves saves = {.ip = 1};
    walk->interrupted = false;
    walk->guessed = kind == RULE_NO_TABLE;
    if (LIKELY(kind == RULE_FROM_SP || kind == RULE_FROM_BP)) {
        saves = rule_saves(rule);
        base = frame_base(walk, rule, was_guessed);
        saved_bp = saves.bp ? base - saves.bp : walk->bp;
    } else if (kind == RULE_REALIGNED) {
        saved_bp = read_pointer(walk, walk->bp);
        const uintptr_t *stored_base = saved_bp - rule_offset(rule);
        if (stored_base < walk->sp || !bounds_allow(bounds, stored_base))
            return IS_LOST;
        base = read_pointer(walk, stored_base);
    } else if (kind == RULE_NO_TABLE && rule_offset(rule) == RULE_IS_GO) {
        return leave_go_frame(walk);
    } else if (kind == RULE_NO_TABLE) {
        saved_bp = read_pointer(walk, walk->bp);
        base = saved_bp + RECORD_WORDS;
        if (saved_bp < walk->sp || !bounds_are_own(bounds, walk->ip) ||
            !bounds_are_own(bounds, base))
            return IS_LOST;
    } else {
        return kind == RULE_SIGNAL      ? leave_signal_frame(walk)
               : kind == RULE_OUTERMOST ? ENDS
                                        : IS_LOST;
    }
    /* Only an interrupted function may have its return address in a register, and no frame. */
    const uintptr_t *ip = saves.ip ? base - saves.ip : walk->link;
    if ((saves.ip ? base <= walk->sp : !was_interrupted || base < walk->sp) ||
        (uintptr_t)base % sizeof *base || !bounds_allow(bounds, ip) ||
        !bounds_allow(bounds, saved_bp))
        return IS_LOST;
    walk->sp = base;
    walk->ip = ip;
    walk->bp = saved_bp;
    return GOES_ON;
}

/* Leaves `shared` at the number of old steps that lie outside the new ones. */
HOT_INLINE bool read_new_steps(struct walk *walk)
{
    struct last_walk *last_walk = walk->last_walk;
    enum progress progress = GOES_ON;
    while (progress == GOES_ON) {
        if (join(walk))
            return true;
        if (UNLIKELY((size_t)(walk->newest - last_walk->steps) < walk->shared + STEPS_PER_FRAME) &&
            !(walk->newest = grow(last_walk, walk->newest, 0)))
            return false;
        uintptr_t word = *walk->ip, ip = arch_code_address(word);
        if (UNLIKELY(ip < LEAST_PAGE_BYTES)) {
            read_pointer(walk, walk->ip);
            progress = walk->guessed || ip ? IS_LOST : ENDS;
            break;
        }
        uint64_t rule = frames_rule(ip - !walk->interrupted);
        if (UNLIKELY(!rule))
            return false;
        *--walk->newest = (struct step){.slot = walk->ip,
                                        .value = word,
                                        .frame = rule_frame(rule),
                                        .is_return_address = true,
                                        .words_to_sp = (uint16_t)(walk->sp - walk->ip)};
        progress = step_out(walk, rule);
    }
    /* An entry point may have no unwind table, but nothing can lie above it. */
    if (progress == IS_LOST &&
        last_walk->bounds.top - ((uintptr_t)walk->sp & ~(uintptr_t)15) > ENTRY_POINT_BYTES) {
        read_pointer(walk, walk->ip);
        walk->newest->frame = HL_FRAME_UNKNOWN;
    }
    walk->shared = 0;
    return true;
}

/* Moves the new steps in after the shared ones. Returns how many are within the depth limit. */
static size_t append_steps(struct last_walk *last_walk, size_t shared, const struct step *step)
{
    uint32_t depth = shared ? last_walk->steps[shared - 1].depth : 0;
    bool after_generated = shared && last_walk->steps[shared - 1].in_generated_code;
    struct step *out = last_walk->steps + shared;
    size_t within_limit = 0;
    for (const struct step *end = last_walk->steps + last_walk->capacity; step < end;
         step++, out++) {
        *out = *step;
        if (out->frame) {
            bool generated = out->frame == HL_FRAME_GENERATED;
            if (generated && after_generated)
                out->frame = 0;
            after_generated = generated;
        }
        depth += out->frame != 0;
        out->depth = depth;
        out->in_generated_code = after_generated;
        within_limit += depth <= HL_MAX_STACK_DEPTH;
    }
    last_walk->count = (size_t)(out - last_walk->steps);
    return within_limit;
}

/* Keeps both ends of a stack that is too deep. */
static OUT_OF_LINE uint32_t shorten(struct last_walk *last_walk)
{
    size_t wanted = last_walk->count + KEPT_INNER_FRAMES + 1;
    if (last_walk->capacity < wanted &&
        !grow(last_walk, last_walk->steps + last_walk->capacity, wanted))
        return NO_STACK;
    struct step *kept = last_walk->steps + last_walk->count, *source = kept;
    kept[0] = (struct step){.frame = HL_FRAME_OMITTED};
    for (size_t i = KEPT_INNER_FRAMES; i;)
        if ((--source)->frame)
            kept[i--] = *source;
    const struct step *outer = last_walk->steps + KEPT_OUTER_FRAMES - 1;
    while (outer->depth < KEPT_OUTER_FRAMES)
        outer++;
    return tree_extend(outer->node, kept, KEPT_INNER_FRAMES + 1) ? kept[KEPT_INNER_FRAMES].node
                                                                 : NO_STACK;
}

uint32_t walk_stack(struct last_walk *last_walk, hook_frame frame)
{
    if (UNLIKELY(!last_walk->steps) && !grow(last_walk, NULL, 0))
        return NO_STACK;
    bounds_begin_walk(&last_walk->bounds, (uintptr_t)arch_frame_record(frame));
    struct walk walk = {.last_walk = last_walk,
                        .newest = last_walk->steps + last_walk->capacity,
                        .shared = last_walk->count,
                        .ip = hook_return_slot(frame),
                        .bp = arch_frame_record(frame),
                        .sp = arch_caller_sp(frame)};
    enum tree_result result = TREE_FAILED;
    if (read_new_steps(&walk)) {
        size_t count = append_steps(last_walk, walk.shared, walk.newest);
        result = tree_extend(walk.shared ? last_walk->steps[walk.shared - 1].node : 0,
                             last_walk->steps + walk.shared, count);
    }
    uint32_t node = NO_STACK;
    if (result) {
        const struct step *innermost = &last_walk->steps[last_walk->count - 1];
        node =
            LIKELY(innermost->depth <= HL_MAX_STACK_DEPTH) ? innermost->node : shorten(last_walk);
    }
    last_walk->made_nodes = result == TREE_GREW;
    if (UNLIKELY(!result || walk.stack_switches))
        last_walk->count = 0;
    return node;
}
