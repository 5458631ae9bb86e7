/* The word that tells every thread, at its next event, that something has changed. The kernel
 * zeroes its page in a forked child, however the fork was made. Where it cannot, every event must
 * call gate_notice_fork. */
#ifndef SYS_GATE_H
#define SYS_GATE_H

#include "sys/base.h"

extern INTERNAL union gate {
    struct {
        uint64_t generation; /* the image's number, above a count of changes; 0 until it starts */
        uint32_t starting;   /* set by the thread that starts the image */
    };
    char page[PAGE_BYTES];
} gate;

enum { GATE_IMAGE_SHIFT = 48 };

extern INTERNAL enum fork_sign {
    FORK_WIPES_GATE,
    FORK_DROPS_PAGE, /* before Linux 4.14: a child lacks a page that its parent has */
    FORK_UNSEEN,     /* so nothing may be recorded */
} gate_fork_sign;

void gate_look_for_fork(void);

static inline void gate_notice_fork(void)
{
    if (UNLIKELY(gate_fork_sign == FORK_DROPS_PAGE))
        gate_look_for_fork();
}

/* 0 until the image has started. */
static inline uint64_t gate_image(void)
{
    return LOAD(gate.generation) >> GATE_IMAGE_SHIFT;
}

static inline void gate_announce_change(void)
{
    ADD(gate.generation, 1);
}

/* Claims the start of a new image and zeroes its PER_IMAGE state. False if it is claimed already.
 */
bool gate_claim_start(void);
void gate_open(void);

#endif
