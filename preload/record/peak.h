/* The process's live bytes and the current tick's peak. Threads add their changes only once those
 * pass a quantum, which keeps a shared cache line off the path of most events. A lone thread also
 * does so at every new peak, so its peak is exact. */
#ifndef RECORD_PEAK_H
#define RECORD_PEAK_H

#include "record/counters.h"

struct heap_balance {
    int64_t unpublished_bytes;
    int64_t ceiling_bytes, floor_bytes; /* publish on passing either */
    bool eager;                         /* publish every change */
    bool active;                        /* its thread has had an event, and has not ended */
};

extern INTERNAL struct peak_epoch {
    uint64_t word; /* the tick, above the epoch within it */
} OWN_CACHE_LINE peak_epoch;

void peak_publish(struct heap_balance *balance);
/* If there was or now is a lone thread, tells every thread; each must then publish. */
void peak_count_thread(struct heap_balance *balance, bool active);
/* As published so far. */
uint64_t peak_live_bytes(void);
const int64_t *peak_live_bytes_place(void);
/* Starts a new tick's peak, and gives the last one's. The live file keeps showing that one until
 * peak_show, so that it is in the stream first. Needs the recorder lock. */
void peak_restart(uint32_t tick_index, uint64_t *last_bytes, uint64_t *last_epoch);
void peak_show(void);

HOT_INLINE void peak_count(struct heap_balance *balance, struct hl_table *table,
                           struct hl_counter *counter, int64_t change_bytes)
{
    uint64_t word = __atomic_load_n(&peak_epoch.word, __ATOMIC_RELAXED);
    /* An event that a new tick overtakes must not move its table past its own tick's peak. */
    if (UNLIKELY((uint32_t)word != table->epoch) && word >> 32 == table->tick)
        table->epoch = (uint32_t)word;
    if (UNLIKELY(counter->extra != table->epoch)) {
        counter->extra = table->epoch;
        counter->values[HL_HEAP_SINCE_PEAK] = 0;
    }
    counter->values[HL_HEAP_SINCE_PEAK] += (uint64_t)change_bytes;
    balance->unpublished_bytes += change_bytes;
}

#endif
