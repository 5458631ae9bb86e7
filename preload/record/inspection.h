/* The recorder's side of being looked at from outside: see heaplock/format/layout.h. */
#ifndef RECORD_INSPECTION_H
#define RECORD_INSPECTION_H

#include "record/thread.h"

/* Once the shadow map has started. Needs the recorder lock. */
void inspection_start(bool forked, bool heap_is_unseen);
/* Sets an hl_layout_flag, which forked children keep. */
void inspection_add_flag(uint32_t flag);
extern INTERNAL uint32_t inspection_flags;

HOT_INLINE void inspection_note(uint32_t flag)
{
    if (UNLIKELY(!(LOAD(inspection_flags) & flag)))
        inspection_add_flag(flag);
}

/* As the image ends. Needs the recorder lock. */
void inspection_write_peak(void);

/* Lets `record` split the process's RSS, if that is worth a wait, and has it searched for lost
 * blocks, if that was asked for. The hook that has the frame must have saved all its caller's
 * registers, and not be inside the recorder. */
void inspection_await(hook_frame frame);
/* After that, or before an exec: lets `record` get hold of files that only this image leads to. */
void inspection_show_modules(void);

#endif
