/* The start and end of a process image. */
#ifndef RECORD_IMAGE_H
#define RECORD_IMAGE_H

#include "record/thread.h"

/* Runs at an image's first event. False if it is too early, or another thread is doing so. */
bool image_start(void);
/* From the library's constructor. */
void image_note_constructed(void);
/* Whether the program joined a capture, so that what it starts can too. */
bool image_has_capture(void);
/* False in a vfork child, which borrows its parent's memory. */
bool image_is_own_process(void);

/* For the hl_process_note bits that only show as the program runs. Forked children keep them. */
void image_add_note(uint32_t note);
/* Notes the ending. Events after it are still recorded, and HL_ENDING_NONE takes it back.
 * For an exit, the hook must have saved all its caller's registers. */
void image_end(enum hl_ending ending, int status, hook_frame frame);
/* See HL_RECORD_LAUNCH. Safe in a vfork child. */
void image_note_launch(uint64_t time_ns, long pid, const char *path, bool failed,
                       enum hl_obstacle obstacle);

#endif
