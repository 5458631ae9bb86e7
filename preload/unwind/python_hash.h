/* A hash of the instructions that a thread's Python frames are at, which every event needs.
 *
 * Following the chain costs a load's whole latency for each frame. So the outer frames of a deep
 * stack are remembered, and confirmed by loads that do not wait for each other. */
#ifndef UNWIND_PYTHON_HASH_H
#define UNWIND_PYTHON_HASH_H

#include "heaplock/format/trace.h"
#include "unwind/python_build.h"

enum {
    MOST_PYTHON_FRAMES = HL_MAX_STACK_DEPTH / 2, /* the innermost; each event has to read them */
    MOST_FOLLOWED_FRAMES = 12,
};

#define PYTHON_HASH_FACTOR UINT64_C(0xd6e8feb86659fd93)

struct outer_frames {
    uint64_t hash, scale; /* they turn the hash h of the inner frames into h * scale + hash */
    size_t count;
    /* Innermost first. After them comes the last one's `previous`. */
    struct outer_frame {
        const char *frame, *instruction;
    } frames[MOST_PYTHON_FRAMES + 1];
};

/* The same as python_hash, for when the outer frames have changed. It may allocate `*outer`. */
uint64_t python_hash_afresh(struct outer_frames **outer, uint64_t hash, const char *frame);
void outer_frames_release(struct outer_frames **outer);

/* A frame is read only once the one before it has been seen to lead there. */
HOT_INLINE bool outer_frames_hold(const struct outer_frames *outer, size_t previous)
{
    const struct outer_frame *end = outer->frames + outer->count;
#pragma GCC unroll 4
    for (const struct outer_frame *known = outer->frames; known < end; known++) {
        const char *frame = LOAD(known->frame);
        if (UNLIKELY(python_pointer(frame, HL_PYTHON_FRAME_INSTRUCTION) != known->instruction ||
                     python_pointer(frame, previous) != known[1].frame))
            return false;
    }
    return true;
}

HOT_INLINE uint64_t python_hash(struct outer_frames **outer, uint64_t seed, const char *innermost)
{
    size_t previous = python_build.layout.frame_previous;
    const char *frame = innermost, *first_outer = *outer ? (*outer)->frames[0].frame : NULL;
    uint64_t hash = seed;
    for (int left = MOST_FOLLOWED_FRAMES; left && frame && frame != first_outer; left--) {
        hash = hash * PYTHON_HASH_FACTOR +
               (uintptr_t)python_pointer(frame, HL_PYTHON_FRAME_INSTRUCTION);
        frame = python_pointer(frame, previous);
    }
    if (!frame)
        return hash;
    if (frame == first_outer && outer_frames_hold(*outer, previous))
        return hash * (*outer)->scale + (*outer)->hash;
    return python_hash_afresh(outer, seed, innermost);
}

#endif
