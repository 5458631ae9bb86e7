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
};

extern INTERNAL struct peak_epoch {
    uint32_t number;
} OWN_CACHE_LINE peak_epoch;

void peak_publish(struct heap_balance *balance);
/* Tells every thread; each must then publish. Needs the recorder lock, as do the next two. */
void peak_count_threads(int change);
uint32_t peak_threads(void);
/* Starts a new tick's peak, and gives the last one's. */
void peak_restart(uint64_t *last_bytes, uint64_t *last_epoch);

HOT_INLINE void peak_count(struct heap_balance *balance, struct hl_table *table,
                           struct hl_counter *counter, int64_t change_bytes)
{
    uint32_t epoch = __atomic_load_n(&peak_epoch.number, __ATOMIC_RELAXED);
    uint64_t *since_peak = &counter->values[HL_HEAP_SINCE_PEAK];
    *since_peak = (*since_peak & -(uint64_t)(counter->extra == epoch)) + (uint64_t)change_bytes;
    counter->extra = table->epoch = epoch;
    balance->unpublished_bytes += change_bytes;
}

#endif
