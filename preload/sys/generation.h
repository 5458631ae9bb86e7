/* The word that tells every thread, at its next event, that something has changed. The kernel
 * zeroes its page in a forked child, however the fork was made. Where it cannot, every event must
 * call generation_notice_fork. */
#ifndef SYS_GENERATION_H
#define SYS_GENERATION_H

#include "sys/base.h"

extern INTERNAL union generation_page {
    struct {
        uint64_t word;     /* the image's number, above a count of changes; 0 until it starts */
        uint32_t starting; /* set by the thread that starts the image */
    };
    char page[MOST_PAGE_BYTES];
} generation_page;

enum { GENERATION_IMAGE_SHIFT = 40 };

extern INTERNAL enum fork_sign {
    FORK_WIPES_PAGE,
    FORK_DROPS_PAGE, /* before Linux 4.14: a child lacks a page that its parent has */
    FORK_UNSEEN,     /* so nothing may be recorded */
} generation_fork_sign;

void generation_look_for_fork(void);

static inline void generation_notice_fork(void)
{
    if (UNLIKELY(generation_fork_sign == FORK_DROPS_PAGE))
        generation_look_for_fork();
}

/* 0 until the image has started, and once an attached one is closed. */
static inline uint64_t generation_image(void)
{
    return LOAD(generation_page.word) >> GENERATION_IMAGE_SHIFT;
}

/* Until then, PER_IMAGE state may still be the parent's, and point at memory that is gone. */
static inline bool generation_has_started(void)
{
    generation_notice_fork();
    return generation_image();
}

static inline void generation_announce_change(void)
{
    ADD(generation_page.word, 1);
}

/* Claims the start of a new image and zeroes its PER_IMAGE state. False if it is claimed already.
 */
bool generation_claim_start(void);
void generation_open(void);
/* Keeps threads from entering the image, but some may be inside. False if it was closed already. */
bool generation_close(void);
/* Once none is inside: zeroes its PER_IMAGE state, and lets another start. */
void generation_release(void);

#endif
