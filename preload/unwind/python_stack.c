#include "unwind/python_stack.h"

#include "stream/live_file.h"
#include "sys/memory.h"
#include "unwind/python_build.h"
#include "unwind/python_code.h"

#include <errno.h>

enum {
    FIRST_BITS = 8,
    MOST_BITS = 14,
};

/* Goes through a thread's Python frames from the innermost. Each call of the interpreter's loop
 * runs a group of them, and has something on the native stack that shows which call that is. */
struct frames {
    const char *frame;  /* null past the last */
    const char *cframe; /* of its group, in 3.11 */
    size_t left;
};

HOT_INLINE struct frames innermost_frames(const struct python_stacks *stacks)
{
    const struct hl_python_layout *layout = &python_build.layout;
    const char *state = python_build.thread_state();
    *stacks->shown_state = (uintptr_t)state;
    const char *top = state ? python_pointer(state, layout->state_top) : NULL;
    /* Last: an interpreter that finalizes frees its daemon threads' states, but not their frames.
     */
    if (!top || python_build.is_finalizing())
        return (struct frames){0};
    return (struct frames){
        .frame = layout->minor_version < 13 ? python_pointer(top, layout->cframe_frame) : top,
        .cframe = top,
        .left = MOST_PYTHON_FRAMES};
}

/* Sets `*end` to the frame after the next group, and returns that group's place on the stack. */
static uintptr_t find_group(const struct frames *frames, const char **end)
{
    const struct hl_python_layout *layout = &python_build.layout;
    if (layout->minor_version == 11) {
        const char *outer = python_pointer(frames->cframe, HL_PYTHON_CFRAME_PREVIOUS);
        *end = outer ? python_pointer(outer, layout->cframe_frame) : NULL;
        return (uintptr_t)frames->cframe;
    }
    const char *frame = frames->frame;
    for (size_t left = frames->left;
         frame && frame[HL_PYTHON_FRAME_OWNER] != HL_PYTHON_OWNED_BY_C_STACK && left--;)
        frame = python_pointer(frame, layout->frame_previous);
    *end = frame;
    return (uintptr_t)frame;
}

/* A Python frame's step has its code for a slot and its instruction for a value. Steps are added
 * downwards from `step`, and the last is returned. */
static struct step *add_group(struct step *step, struct frames *frames, const char *end)
{
    const struct hl_python_layout *layout = &python_build.layout;
    const char *frame = frames->frame;
    for (; frame && frame != end && frames->left; frames->left--) {
        *--step =
            (struct step){.slot = (const void *)python_pointer(frame, layout->frame_code),
                          .value = (uintptr_t)python_pointer(frame, HL_PYTHON_FRAME_INSTRUCTION)};
        frame = python_pointer(frame, layout->frame_previous);
    }
    if (layout->minor_version == 11) {
        frames->cframe = python_pointer(frames->cframe, HL_PYTHON_CFRAME_PREVIOUS);
    } else if (frame && frames->left) {
        frame = python_pointer(frame, layout->frame_previous);
        frames->left--;
    }
    if (frame && !frames->left)
        *--step = (struct step){.frame = HL_FRAME_OMITTED, .value = HL_FRAME_OMITTED};
    frames->frame = frames->left && frames->cframe ? frame : NULL;
    return step;
}

/* Where a native frame's locals end. */
static uintptr_t top_of_frame(const struct last_walk *last_walk, size_t place)
{
    while (place--)
        if (last_walk->steps[place].is_return_address)
            return (uintptr_t)(last_walk->steps[place].slot + last_walk->steps[place].words_to_sp);
    return UINTPTR_MAX;
}

static struct step *interleave(struct step *step, const struct last_walk *last_walk,
                               struct frames frames)
{
    const char *end = NULL;
    uintptr_t group = frames.frame ? find_group(&frames, &end) : 0;
    for (size_t i = last_walk->count; i--;) {
        uint32_t native = last_walk->steps[i].frame;
        for (uintptr_t top = native ? top_of_frame(last_walk, i) : 0;
             frames.frame && group < top;) {
            step = add_group(step, &frames, end);
            group = frames.frame ? find_group(&frames, &end) : 0;
        }
        if (native)
            *--step = (struct step){.frame = native, .value = native};
    }
    return step;
}

static struct step *shorten(struct step *first, struct step *end)
{
    struct step *omitted = end - KEPT_INNER_FRAMES - 1;
    *omitted = (struct step){.frame = HL_FRAME_OMITTED, .value = HL_FRAME_OMITTED};
    for (size_t i = KEPT_OUTER_FRAMES; i--;)
        *--omitted = first[i];
    return omitted;
}

static void release_steps(struct python_stacks *stacks)
{
    if (stacks->steps)
        memory_unmap(stacks->steps, stacks->capacity * sizeof *stacks->steps);
    stacks->steps = NULL;
    stacks->count = stacks->capacity = 0;
}

static bool make_room(struct python_stacks *stacks, size_t native_steps)
{
    size_t wanted = HL_MAX_STACK_DEPTH + MOST_PYTHON_FRAMES + 1 + native_steps;
    if (stacks->capacity >= wanted)
        return true;
    release_steps(stacks);
    if (!(stacks->steps = memory_map(2 * wanted * sizeof *stacks->steps)))
        recording_fail_with(ENOMEM);
    stacks->capacity = stacks->steps ? 2 * wanted : 0;
    return stacks->steps;
}

/* Only the part that differs from the last stack is looked up. */
static uint32_t find_node(struct python_stacks *stacks, const struct step *fresh, size_t count)
{
    struct step *steps = stacks->steps;
    uint64_t era = LOAD(python_code_era);
    size_t shared = 0, most_shared = stacks->era == era ? min_u64(stacks->count, count) : 0;
    while (shared < most_shared && steps[shared].value == fresh[shared].value)
        shared++;
    stacks->count = 0;
    for (size_t i = shared; i < count; i++) {
        steps[i] = fresh[i];
        if (steps[i].slot && !python_code_frame((const char *)steps[i].slot,
                                                (const char *)steps[i].value, &steps[i].frame))
            return NO_STACK;
    }
    if (!tree_extend(shared ? steps[shared - 1].node : 0, steps + shared, count - shared))
        return NO_STACK;
    stacks->count = count;
    stacks->era = era;
    return count ? steps[count - 1].node : 0;
}

static uint32_t merge(struct python_stacks *stacks, struct last_walk *last_walk, hook_frame frame,
                      struct frames frames)
{
    uint32_t native_node = walk_stack(last_walk, frame);
    if (native_node == NO_STACK || !last_walk->count)
        return native_node;
    if (!make_room(stacks, last_walk->count))
        return NO_STACK;
    struct step *end = stacks->steps + stacks->capacity,
                *first = interleave(end, last_walk, frames);
    if (end - first > HL_MAX_STACK_DEPTH)
        first = shorten(first, end);
    return find_node(stacks, first, (size_t)(end - first));
}

static void resize_recent(struct python_stacks *stacks, unsigned bits)
{
    int64_t old_bytes = stacks->recent ? (int64_t)sizeof *stacks->recent << stacks->recent_bits : 0;
    int64_t bytes = bits ? (int64_t)sizeof *stacks->recent << bits : 0;
    if (old_bytes)
        memory_unmap(stacks->recent, (size_t)old_bytes);
    stacks->recent = bytes ? memory_map((size_t)bytes) : NULL;
    memory_note_resident((stacks->recent ? bytes : 0) - old_bytes);
    stacks->recent_bits = bits;
    stacks->misses = 0;
}

HOT_INLINE struct mixed_stack *place_for(const struct python_stacks *stacks, uint64_t hash)
{
    return &stacks->recent[hash_word(hash) >> (64 - stacks->recent_bits)];
}

static OUT_OF_LINE struct known_stack *remember(struct python_stacks *stacks, uint64_t hash,
                                                uint32_t node)
{
    if (!stacks->recent)
        resize_recent(stacks, FIRST_BITS);
    else if (++stacks->misses >> stacks->recent_bits > 1 && stacks->recent_bits < MOST_BITS)
        resize_recent(stacks, stacks->recent_bits + 2);
    struct known_stack *stack = &stacks->passing;
    if (stacks->recent && node != NO_STACK) {
        place_for(stacks, hash)->hash = hash;
        stack = &place_for(stacks, hash)->stack;
    }
    stack->node = node;
    return stack;
}

struct known_stack *python_stack_capture(struct python_stacks *stacks, struct last_walk *last_walk,
                                         hook_frame frame, uint32_t native_node)
{
    struct frames frames = native_node == NO_STACK ? (struct frames){0} : innermost_frames(stacks);
    if (UNLIKELY(!frames.frame)) {
        stacks->passing.node = native_node == NO_STACK ? NO_STACK : native_node & ~NODE_IN_PYTHON;
        return &stacks->passing;
    }
    uint64_t hash = python_hash(&stacks->outer,
                                hash_word(LOAD(python_code_era) << 32 | native_node), frames.frame);
    if (LIKELY(stacks->recent && place_for(stacks, hash)->hash == hash))
        return &place_for(stacks, hash)->stack;
    return remember(stacks, hash, merge(stacks, last_walk, frame, frames));
}

void python_stacks_release(struct python_stacks *stacks)
{
    resize_recent(stacks, 0);
    outer_frames_release(&stacks->outer);
    release_steps(stacks);
}
