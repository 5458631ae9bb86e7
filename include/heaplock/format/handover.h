/* How an image has `record` compress its full stages. The image alone writes its trace and never
 * waits, so `record` may stop or die at any point.
 *
 *   1. The image fills an offer, ticket last. It names itself in the control page's `offering`,
 *      raises `offer_rings` and wakes that futex.
 *   2. `record` takes one offer at a time. It reads the ticket and then the stage, and writes
 *      a zlib stream into the second half of the stage's area, then its length, then the ticket as
 *      `answered`.
 *   3. The image copies that stream into a chunk, or tires of waiting and compresses the stage
 *      itself. Either way it clears the ticket before it uses the stage again.
 *
 * A late answer has a ticket that the image no longer looks for, and lies where no reader looks.
 * It cannot spoil a later answer in the same area, since one thread writes them all in turn. */
#ifndef HEAPLOCK_FORMAT_HANDOVER_H
#define HEAPLOCK_FORMAT_HANDOVER_H

#include "live.h"

enum {
    HL_OFFERS = 16,
    HL_STAGE_AREA_BYTES = 128 << 10,
    HL_STAGE_ANSWER_BYTES = HL_STAGE_AREA_BYTES / 2 + 128, /* records that do not compress grow */
    HL_STAGE_BYTES = HL_STAGE_AREA_BYTES - HL_STAGE_ANSWER_BYTES, /* with its header */
};

struct hl_offer {
    uint64_t stage_offset; /* in the live file */
    uint32_t ticket;       /* 0 if there is no offer */
    uint32_t answered, stored_bytes;
    uint32_t reserved;
};

/* The area at the live header's `handover_offset`. */
struct hl_handover {
    struct hl_area area;
    uint64_t reserved[7];
    struct hl_offer offers[HL_OFFERS];
};

_Static_assert(sizeof(struct hl_handover) % HL_LIVE_ALIGNMENT == 0, "it must be a whole area");

#endif
