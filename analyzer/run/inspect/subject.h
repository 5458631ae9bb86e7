/* A running image, opened to be looked at from outside. Reading it stops none of its threads. */
#ifndef RUN_INSPECT_SUBJECT_H
#define RUN_INSPECT_SUBJECT_H

#include "trace/folder.h"

struct subject {
    struct hl_live_header *header; /* shared with it; null if its live file is gone */
    struct process_place place;
    int memory, pagemap;
    uint64_t page_bytes;
    bool is_still; /* stopped or exiting, so it is best looked at quickly; the caller sets this */
};

/* From `start` up to `end`. */
struct extent {
    uint64_t start, end;
};

/* Call subject_close whatever it gives. Keeps the image's `proc_entry` for next time. */
enum hl_check_outcome subject_open(struct subject *subject, int folder, struct image_name *image);
/* For any process, with only `place` set, and no image. False if that is forbidden. */
bool subject_open_memory(struct subject *subject);
void subject_close(struct subject *subject);

/* Before each read of a process that runs. The kernel lets a busy reader overtake the process's
 * mmap for milliseconds on end, so this sleeps now and then. */
void subject_give_way(const struct subject *subject);
/* It makes pages resident, so ask first where that would show. */
bool subject_read(const struct subject *subject, uint64_t address, void *out, size_t bytes);
/* A size in its status, such as "\nVmRSS:", as of `place`. */
uint64_t subject_status_bytes(const struct subject *subject, const char *label);

/* Moves its hl_request on, and wakes it. False if that was not at `from`. */
bool subject_answer(const struct subject *subject, enum hl_request from, enum hl_request to);

#endif
