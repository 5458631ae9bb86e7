/* What `heaplock attach` asks of a recorder that it has loaded into a running process. It has one
 * of the process's threads call HL_ATTACH_FUNCTION, at a point where that may allocate, and with
 * the loader's lock held. None of this is stored. */
#ifndef HEAPLOCK_FORMAT_ATTACH_H
#define HEAPLOCK_FORMAT_ATTACH_H

#include "../settings.h"
#include "layout.h"
#include "presence.h"
#include "trace.h"

#define HL_ATTACH_FUNCTION "heaplock_attach"
#define HL_ATTACH_IS_LATE "heaplock_is_late" /* a bool, which is false in a preloaded recorder */

enum { HL_ATTACH_VERSION = HL_FORMAT_VERSION << 16 | HL_LAYOUT_VERSION << 8 | 1 };

enum hl_attach_action {
    HL_ATTACH_START,
    /* Once the control page's ticker is free. The recorder's hooks are taken out. */
    HL_ATTACH_STOP,
    /* Once each thread has been seen outside the recorder since the stop, or has run for a while.
     * It gives back its memory and its files. */
    HL_ATTACH_RELEASE,
};

enum hl_attach_result {
    HL_ATTACH_DONE = 1,
    HL_ATTACH_OTHER_VERSION,
    HL_ATTACH_TAKEN,       /* by another `heaplock attach` */
    HL_ATTACH_UNRELEASED,  /* what an earlier one left, or what a thread is still using */
    HL_ATTACH_UNREACHABLE, /* the capture's files */
    HL_ATTACH_PROTECTED,   /* the pages in which hooks have to be put */
    HL_ATTACH_FAILED,      /* the control page may say why */
};

/* Above a release's result: the thread that is still inside the recorder, as it knows itself. */
enum { HL_ATTACH_BUSY_TID_SHIFT = 32 };

/* `heaplock attach` makes these, so that the process needs no right to the capture's folder. */
enum hl_given_file { HL_GIVEN_CONTROL, HL_GIVEN_LIVE, HL_GIVEN_TRACE, HL_GIVEN_FILES };

struct hl_attach_request {
    uint32_t version, action;
    uint64_t token;      /* the same in all requests of one command, and never 0 */
    uint64_t jumped_tid; /* for a release: a thread that only seems busy, as after a longjmp */

    /* The rest is for a start. */
    int64_t socket; /* on which the files' descriptors wait; -1 to open them in the folder */
    uint64_t inodes[HL_GIVEN_FILES];
    struct hl_vantage vantage; /* the process's, which may have no /proc to read it from */
    uint64_t settings[HL_SETTINGS];
    char texts[]; /* the folder, then the tripwire's phase; each ends in NUL */
};

#endif
