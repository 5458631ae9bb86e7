/* Offers full stages to `record` to compress, by the protocol in heaplock/format/handover.h.
 * Stages are numbered from 0 as they are closed. One thread at a time may use this; stream.c sees
 * to that. */
#ifndef STREAM_HANDOVER_H
#define STREAM_HANDOVER_H

#include "stream/live_file.h"

/* Before a stage is closed. Needs the recorder lock. */
void handover_prepare(void);
/* Whether `record` is there to take offers. */
bool handover_is_open(void);
/* At most HL_OFFERS may be out at once. `offset` is the stage's, in the live file. */
void handover_offer(uint32_t number, uint64_t offset);
/* Tells `record` that there are offers. */
void handover_ring(void);
/* The length of the zlib stream that `record` has put in the stage's area, or 0 if none so far. */
uint32_t handover_answer(uint32_t number);
/* Spares `record` the work on a stage that is a chunk now, whether it was offered or not. */
void handover_withdraw(uint32_t number);

#endif
