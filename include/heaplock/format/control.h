/* The control page: the file `control`, which marks a folder as a capture. Every recorded process
 * maps it, as do `record` and `ctl`. Processes and `record` hold a shared flock on it, though on
 * overlayfs only `record` keeps that. */
#ifndef HEAPLOCK_FORMAT_CONTROL_H
#define HEAPLOCK_FORMAT_CONTROL_H

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

#define HL_CONTROL_FILE "control"
#define HL_CONTROL_MAGIC "HLCTRL\r\n"
/* Ends a HEAPLOCK_OUT that is passed down: the process joins that run and starts none. */
#define HL_JOIN_SUFFIX "/."

enum {
    HL_CONTROL_BYTES = 4096,
    HL_PHASE_BYTES = 256,
    HL_REQUEST_SLOTS = 128,
    HL_MODULE_SLOTS = 256,
    HL_ARRIVAL_SLOTS = 128,
    HL_OFFERING_SLOTS = 32,
};

/* To give a command: lock the events file, append it there, change the fields, then raise
 * `generation`. Each process acts on it before its next event, and starts a new tick. */
struct hl_control {
    char magic[8];
    uint32_t version;
    uint32_t reserved[14];

    /* Read as one word on every event. `record` holds the robust mutex, whose first field is its
     * owner, and raises the generation each interval. That spares processes a clock reading per
     * event, and the kernel clears the owner if `record` dies. */
    uint32_t generation;
    union {
        pthread_mutex_t ticker;
        uint8_t ticker_room[56]; /* its size depends on the CPU */
    };

    uint64_t origin_ns;    /* when the capture began */
    uint64_t cycles_ratio; /* ns per TSC cycle, times 2^32; 0 to use the system clock */

    uint64_t switched_ns; /* time of the last start or stop command */
    uint32_t switches;    /* how many there have been; the last overrides options and the C API */
    uint32_t recording;

    uint64_t marked_ns;
    uint32_t marks; /* odd while the name is being written */
    uint32_t trims;
    char phase[HL_PHASE_BYTES]; /* ends in NUL */

    uint32_t images;      /* serials handed out; each has a trace, unless counted below */
    uint32_t lost_images; /* could not be recorded at all */
    uint32_t failure;     /* the first hl_failure of any image */
    uint32_t failure_errno;
    uint32_t runs;     /* above 1 when HEAPLOCK_OUT named a finished capture and added to it */
    uint32_t followed; /* set by the first image; with HEAPLOCK_FOLLOW=0 the others do not record */
    uint64_t stored_bytes; /* in all images' chunks, for --max-size */
    /* When the latest run began, or 0 for the first. --delay and --duration count from it. */
    uint64_t run_origin_ns;
    /* When `record` last raised the generation; 0 once it has finished. */
    uint64_t ticked_ns;

    /* For hl_request, while `record` watches. An image takes the next slot, writes its pid above
     * its serial there, then raises `wakeups` and wakes that futex. `record` empties the slot. */
    uint32_t watched, wakeups, requests;
    uint64_t request_slots[HL_REQUEST_SLOTS];

    /* The inodes of `record`'s root folder and mount namespace: with others, paths mean other
     * files. */
    uint64_t root_inode, mount_namespace;
    /* Hashes of modules that some image has undertaken to show to `record`, by their low bits. */
    uint32_t modules_shown[HL_MODULE_SLOTS];

    /* The latest images, by the low bits of their serials: the pid above the serial. Each is
     * written once its live file can be read. */
    uint64_t arrivals[HL_ARRIVAL_SLOTS];
    /* With --cpu-method timer: the id and the token of cpu_ring.h. The token is 0 otherwise. */
    uint64_t cpu_ring_id, cpu_ring_token;
    /* The lengths that `heaplock attach` has given the image's files, which it alone can extend. */
    uint64_t given_live_bytes, given_trace_bytes;

    /* For handover.h: images with stages on offer, placed and written like `arrivals`. One that is
     * overwritten comes again with its next offer. `record` empties the slots. */
    uint64_t offering[HL_OFFERING_SLOTS];
    uint32_t offer_rings;
};

_Static_assert(sizeof(struct hl_control) <= HL_CONTROL_BYTES, "it must fit its page");
_Static_assert(offsetof(struct hl_control, ticker) == offsetof(struct hl_control, generation) + 4 &&
                   offsetof(struct hl_control, generation) % 64 <= 56,
               "the generation and the owner must be adjacent, within one cache line");

#endif
