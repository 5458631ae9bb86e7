/* The capture folder and its control page, which all processes of a run share. */
#ifndef STREAM_CAPTURE_H
#define STREAM_CAPTURE_H

#include "sys/base.h"

#include "heaplock/format/control.h"
#include "heaplock/format/trace.h"

/* At a fixed address, so that events read it with one load. Zeros until a capture is joined. */
extern INTERNAL union control_page {
    struct hl_control fields;
    char bytes[MOST_PAGE_BYTES];
} control_page;

static struct hl_control *const control = &control_page.fields;

/* Changes with every command, with every interval while `record` runs, and when it dies. */
HOT_INLINE uint64_t control_word(void)
{
    return arch_load_pair(&control_page.bytes[offsetof(struct hl_control, generation)]);
}

/* Whether `record` is there to raise the generation and to seal ended images. */
bool control_is_supervised(uint64_t word);

/* Creates or joins the capture that the options name. False, after a warning, if it cannot. */
bool capture_join(void);
/* Maps this control file in its place; or with -1, a page of zeros. */
bool capture_map_control(long file);
/* Once this image's live file can show that the capture is in use. */
void capture_finish_joining(void);
/* The folder's absolute path; empty for an attached image. */
const char *capture_path(void);
/* "HEAPLOCK_OUT=...", spelled so that a child joins this capture. */
char *capture_variable(void);

/* Notes why recording stops. Only a run's first failure is printed. */
void capture_note_failure(enum hl_failure failure, int error);

#endif
