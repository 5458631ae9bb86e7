/* The files of an attached image. They are made and grown here, so that the process needs no right
 * to the capture's folder. The image counts as running for as long as they are open. */
#ifndef RUN_ATTACH_IMAGE_FILES_H
#define RUN_ATTACH_IMAGE_FILES_H

#include "run/control.h"

#include <heaplock/format/attach.h>

struct image_files {
    const struct control *control;
    uint32_t pid; /* in their names */
    int live, trace;
};

/* Call image_files_close either way. */
bool image_files_create(struct image_files *files, const struct control *control, uint32_t pid,
                        struct error *error);
void image_files_close(struct image_files *files);
/* For an image that never started. */
void image_files_remove(const struct image_files *files);

/* A new descriptor, which shares no lock with ours. -1 with errno. */
int image_files_open(const struct image_files *files, enum hl_given_file which);
/* Keeps them well ahead of the recorder. False with errno. */
bool image_files_grow(const struct image_files *files);

/* One of these, once recording has ended. */
void image_files_note_detach(const struct image_files *files, uint64_t cpu_ns);
void image_files_note_process_end(const struct image_files *files, uint64_t end_ns);

#endif
