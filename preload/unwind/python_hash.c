#include "unwind/python_hash.h"

#include "stream/live_file.h"
#include "sys/memory.h"

#include <errno.h>

/* These change too often to be worth remembering. */
enum { INNER_FRAMES = 4 };

uint64_t python_hash_afresh(struct outer_frames **outer, uint64_t hash, const char *frame)
{
    size_t previous = python_build.layout.frame_previous;
    for (int left = INNER_FRAMES; left && frame; left--, frame = python_pointer(frame, previous))
        hash = hash * PYTHON_HASH_FACTOR +
               (uintptr_t)python_pointer(frame, HL_PYTHON_FRAME_INSTRUCTION);
    struct outer_frames *known = *outer = *outer ?: memory_map(sizeof **outer);
    if (!known) {
        recording_fail_with(ENOMEM);
        return hash;
    }
    uint64_t outer_hash = 0, scale = 1;
    size_t count = 0;
    for (; frame && count < MOST_PYTHON_FRAMES; frame = python_pointer(frame, previous)) {
        const char *instruction = python_pointer(frame, HL_PYTHON_FRAME_INSTRUCTION);
        known->frames[count++] = (struct outer_frame){frame, instruction};
        outer_hash = outer_hash * PYTHON_HASH_FACTOR + (uintptr_t)instruction;
        scale *= PYTHON_HASH_FACTOR;
    }
    known->frames[count].frame = frame;
    known->count = count;
    known->hash = outer_hash;
    known->scale = scale;
    return hash * scale + outer_hash;
}

void outer_frames_release(struct outer_frames **outer)
{
    if (*outer)
        memory_unmap(*outer, sizeof **outer);
    *outer = NULL;
}
