/* A capture opened for reading, folder or packed file. It holds one descriptor and is never
 * modified. Of a capture still being written, it shows the images that existed when it was opened,
 * each as it was when first read. It cannot be folded while it is open. */
#ifndef TRACE_CAPTURE_H
#define TRACE_CAPTURE_H

#include "base/error.h"
#include "base/text.h"

#include <stdint.h>

/* Where one trace file's bytes are, and what its live file added. Private to this folder. */
struct trace_source {
    bool present, pinned;
    uint64_t start, end;
    uint64_t folded_end; /* a digest stands for all before it; 0 if there is none */
    uint64_t digest_bytes;
    struct live_tail *tail;
};

struct capture_image {
    uint32_t serial, pid;
    /* These four hold once the image has been read. */
    uint32_t version; /* of the format; 0 if its header is lost */
    bool alive;
    bool empty;   /* it was only starting, so gave no records; no loss */
    bool damaged; /* some records are lost, frees among them; capture.losses says why */
    struct trace_source source;
};

struct capture {
    char *path;
    bool packed;
    bool running;                     /* a process or `record` is attached, or was when packed */
    VEC(struct capture_image) images; /* by rising serial; may be none */

    /* From the control page; 0 if that is missing. */
    uint64_t origin_ns, ticked_ns;
    uint32_t runs, serials, lost_images, failure, failure_errno;

    /* Why the capture is incomplete, as sentences, each once and at most a few dozen. They cover
     * damaged and missing files and images that could not be recorded, and grow as files are read.
     * What an image's own SUMMARY says was lost is not among them. */
    VEC(char *) losses;

    /* Private. */
    int descriptor;
    struct trace_source events, symbols;
    struct chunk_buffers *buffers;
};

/* Null on failure: no capture, unreadable, or of a newer format. */
struct capture *capture_open(const char *path, struct error *error);
void capture_close(struct capture *capture);

/* The folders in /proc of its images that run on this machine. Allocated, as is each. */
text_list capture_process_folders(const struct capture *capture);

void capture_add_loss(struct capture *capture, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* An hl_failure as a phrase, such as "the disk was full". Takes any number. */
const char *failure_text(uint64_t failure);

#endif
