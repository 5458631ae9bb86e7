/* The start and end of a process image. */
#ifndef RECORD_IMAGE_H
#define RECORD_IMAGE_H

#include "record/thread.h"
#include "sys/loaded.h"

#include "heaplock/format/attach.h"

/* Runs at an image's first event. False if it is too early, or another thread is doing so. */
bool image_start(void);
/* Starts one in the given files, in a recorder that was loaded late. */
enum hl_attach_result image_attach(const struct hl_attach_request *request);
/* Whether it is such an image, and `heaplock attach` has left. */
HOT_INLINE bool image_is_abandoned(void)
{
    return loaded_late && !control_is_supervised(control_word());
}
/* For a thread that is inside it then. */
void image_close(struct thread *thread);
/* Gives back all that a closed image has. No thread may be inside it. */
void image_release(void);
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
