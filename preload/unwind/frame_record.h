/* Writes HL_RECORD_FRAME. Needs the recorder lock. */
#ifndef UNWIND_FRAME_RECORD_H
#define UNWIND_FRAME_RECORD_H

#include "stream/stream.h"

struct frame_fields {
    uint32_t module;
    uint64_t address, function;
    const char *symbol, *file; /* may be null */
    uint64_t line;
};

/* Returns the new frame's id, or 0. */
uint32_t frame_record_put(const struct frame_fields *fields);

#endif
