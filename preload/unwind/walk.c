#include "unwind/walk.h"

#include "stream/live_file.h"
#include "sys/memory.h"
#include "unwind/frames.h"

#include <errno.h>
#include <string.h>
#include <ucontext.h>

enum {
    FIRST_CAPACITY = 512,
    STEPS_PER_FRAME = 4, /* its return address, rbp, a stored base, and the mark of a lost end */
    MAX_SIGNAL_FRAMES = 32,
    KEPT_INNER_FRAMES = 256,
    KEPT_OUTER_FRAMES = HL_MAX_STACK_DEPTH - KEPT_INNER_FRAMES - 1,
};

enum progress { GOES_ON, ENDS, IS_LOST };

/* New steps fill the trail's array from its end downwards, which leaves them outermost first. */
struct walk {
    struct trail *trail;
    struct step *newest;
    size_t shared;            /* old steps that may yet be shared */
    const uintptr_t *ip, *bp; /* where this frame's registers are saved */
    const uintptr_t *sp;
    bool interrupted, guessed; /* how this frame was reached */
    unsigned signal_frames;
};

static OUT_OF_LINE struct step *grow(struct trail *trail, struct step *newest, size_t wanted)
{
    size_t fresh = trail->steps ? (size_t)(trail->steps + trail->capacity - newest) : 0;
    size_t capacity = max_u64(max_u64(trail->capacity * 2, wanted), FIRST_CAPACITY);
    struct step *steps = memory_map(capacity * sizeof *steps);
    if (!steps) {
        recording_fail_with(ENOMEM);
        return NULL;
    }
    if (trail->steps) {
        memcpy(steps, trail->steps, trail->count * sizeof *steps);
        memcpy(steps + capacity - fresh, newest, fresh * sizeof *steps);
        memory_unmap(trail->steps, trail->capacity * sizeof *steps);
    }
    trail->steps = steps;
    trail->capacity = capacity;
    return steps + capacity - fresh;
}

void trail_prepare(struct trail *trail)
{
    if (!trail->steps && grow(trail, NULL, 0))
        trail->steps[0] = trail->steps[trail->capacity - 1] = (struct step){0};
}

void trail_shrink(struct trail *trail)
{
    trail->count = 0;
    if (trail->capacity > FIRST_CAPACITY) {
        memory_unmap(trail->steps, trail->capacity * sizeof *trail->steps);
        trail->steps = NULL;
        trail->capacity = 0;
    }
}

HOT_INLINE const uintptr_t *read_pointer(struct walk *walk, const uintptr_t *slot)
{
    *--walk->newest = (struct step){.slot = slot, .value = *slot};
    return (const uintptr_t *)*slot;
}

/* True if the old trail has this frame, and all it read further out is unchanged. */
HOT_INLINE bool join(struct walk *walk)
{
    struct step *steps = walk->trail->steps;
    size_t i = walk->shared;
    while (i && (steps[i - 1].slot < walk->ip || !steps[i - 1].is_return_address))
        i--;
    walk->shared = i;
    if (!i || steps[i - 1].slot != walk->ip)
        return false;
    for (; i; i--) {
        struct step *step = &steps[i - 1];
        /* An outer frame's rbp may be saved by an inner one, and so lie elsewhere this time. */
        if (UNLIKELY(step->slot < walk->ip))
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
    const uintptr_t *saved = (const uintptr_t *)((const ucontext_t *)walk->sp)->uc_mcontext.gregs;
    if (++walk->signal_frames > MAX_SIGNAL_FRAMES ||
        !bounds_allow(&walk->trail->bounds, saved + REG_RBP) ||
        !bounds_allow(&walk->trail->bounds, saved + REG_RIP))
        return IS_LOST;
    walk->ip = saved + REG_RIP;
    walk->bp = saved + REG_RBP;
    walk->sp = (const uintptr_t *)saved[REG_RSP];
    walk->interrupted = true;
    walk->shared = 0;
    return GOES_ON;
}

HOT_INLINE enum progress step_out(struct walk *walk, uint64_t rule)
{
    struct stack_bounds *bounds = &walk->trail->bounds;
    enum rule_kind kind = rule_kind(rule);
    const uintptr_t *base = NULL, *saved_bp = NULL;
    walk->interrupted = false;
    walk->guessed = kind == RULE_NO_TABLE;
    if (LIKELY(kind == RULE_FROM_SP || kind == RULE_FROM_BP)) {
        base = (kind == RULE_FROM_SP ? walk->sp : read_pointer(walk, walk->bp)) + rule_offset(rule);
        saved_bp = rule_saved_bp(rule) ? base - rule_saved_bp(rule) : walk->bp;
    } else if (kind == RULE_REALIGNED) {
        saved_bp = read_pointer(walk, walk->bp);
        const uintptr_t *stored_base = saved_bp - rule_offset(rule);
        if (stored_base < walk->sp || !bounds_allow(bounds, stored_base))
            return IS_LOST;
        base = read_pointer(walk, stored_base);
    } else if (kind == RULE_NO_TABLE) {
        saved_bp = read_pointer(walk, walk->bp);
        base = saved_bp + 2;
        if (saved_bp < walk->sp || !bounds_are_own(bounds, walk->ip) ||
            !bounds_are_own(bounds, base))
            return IS_LOST;
    } else {
        return kind == RULE_SIGNAL      ? leave_signal_frame(walk)
               : kind == RULE_OUTERMOST ? ENDS
                                        : IS_LOST;
    }
    if (base <= walk->sp || (uintptr_t)base % sizeof *base || !bounds_allow(bounds, base - 1) ||
        !bounds_allow(bounds, saved_bp))
        return IS_LOST;
    walk->sp = base;
    walk->ip = base - 1;
    walk->bp = saved_bp;
    return GOES_ON;
}

/* Leaves `shared` at the number of old steps that lie outside the new ones. */
HOT_INLINE bool read_new_steps(struct walk *walk)
{
    struct trail *trail = walk->trail;
    enum progress progress = GOES_ON;
    while (progress == GOES_ON) {
        if (join(walk))
            return true;
        if (UNLIKELY((size_t)(walk->newest - trail->steps) < walk->shared + STEPS_PER_FRAME) &&
            !(walk->newest = grow(trail, walk->newest, 0)))
            return false;
        uintptr_t ip = *walk->ip;
        if (UNLIKELY(ip < PAGE_BYTES)) {
            read_pointer(walk, walk->ip);
            progress = walk->guessed || ip ? IS_LOST : ENDS;
            break;
        }
        uint64_t rule = frames_rule(ip - !walk->interrupted);
        if (UNLIKELY(!rule))
            return false;
        /* After a guess, what looks like code without a table is more likely data. */
        bool doubtful = walk->guessed && rule_kind(rule) == RULE_NO_TABLE;
        *--walk->newest = (struct step){.slot = walk->ip,
                                        .value = ip,
                                        .frame = doubtful ? HL_FRAME_GENERATED : rule_frame(rule),
                                        .is_return_address = true};
        progress = step_out(walk, rule);
    }
    /* The loader's entry point has no unwind table, but nothing can lie above it. */
    if (progress == IS_LOST && (uintptr_t)walk->sp / 16 != trail->bounds.top / 16) {
        read_pointer(walk, walk->ip);
        walk->newest->frame = HL_FRAME_UNKNOWN;
    }
    walk->shared = 0;
    return true;
}

/* Moves the new steps in after the shared ones. Returns how many are within the depth limit. */
static size_t append_steps(struct trail *trail, size_t shared, const struct step *step)
{
    uint32_t depth = shared ? trail->steps[shared - 1].depth : 0;
    bool after_generated = shared && trail->steps[shared - 1].in_generated_code;
    struct step *out = trail->steps + shared;
    size_t within_limit = 0;
    for (const struct step *end = trail->steps + trail->capacity; step < end; step++, out++) {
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
    trail->count = (size_t)(out - trail->steps);
    return within_limit;
}

/* Keeps both ends of a stack that is too deep. */
static OUT_OF_LINE uint32_t shorten(struct trail *trail)
{
    size_t wanted = trail->count + KEPT_INNER_FRAMES + 1;
    if (trail->capacity < wanted && !grow(trail, trail->steps + trail->capacity, wanted))
        return NO_STACK;
    struct step *kept = trail->steps + trail->count, *source = kept;
    kept[0] = (struct step){.frame = HL_FRAME_OMITTED};
    for (size_t i = KEPT_INNER_FRAMES; i;)
        if ((--source)->frame)
            kept[i--] = *source;
    const struct step *outer = trail->steps + KEPT_OUTER_FRAMES - 1;
    while (outer->depth < KEPT_OUTER_FRAMES)
        outer++;
    return tree_extend(outer->node, kept, KEPT_INNER_FRAMES + 1) ? kept[KEPT_INNER_FRAMES].node
                                                                 : NO_STACK;
}

uint32_t walk_stack(struct trail *trail, hook_frame frame)
{
    if (UNLIKELY(!trail->steps) && !grow(trail, NULL, 0))
        return NO_STACK;
    bounds_begin_walk(&trail->bounds, (uintptr_t)frame);
    struct walk walk = {.trail = trail,
                        .newest = trail->steps + trail->capacity,
                        .shared = trail->count,
                        .ip = frame + 1,
                        .bp = frame,
                        .sp = frame + 2};
    enum tree_result result = TREE_FAILED;
    if (read_new_steps(&walk)) {
        size_t count = append_steps(trail, walk.shared, walk.newest);
        result = tree_extend(walk.shared ? trail->steps[walk.shared - 1].node : 0,
                             trail->steps + walk.shared, count);
    }
    uint32_t node = NO_STACK;
    if (result) {
        const struct step *innermost = &trail->steps[trail->count - 1];
        node = LIKELY(innermost->depth <= HL_MAX_STACK_DEPTH) ? innermost->node : shorten(trail);
    }
    trail->made_nodes = result == TREE_GREW;
    if (UNLIKELY(!result || walk.signal_frames))
        trail->count = 0;
    return node;
}
