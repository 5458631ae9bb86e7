/* Who mapped each range of addresses. A forked child keeps its parent's. Unless noted, functions
 * need the recorder lock. */
#ifndef RECORD_RANGES_H
#define RECORD_RANGES_H

#include "sys/base.h"

#include "heaplock/format/layout.h"

extern INTERNAL struct hl_range_table range_table;

/* Is told of each piece that is removed. */
typedef void range_visitor(void *context, uint64_t owner, uint64_t bytes);

void ranges_start_image(void);
/* Before an attached image starts: what was unmapped since the last has not been seen. */
void ranges_forget(void);
/* That of the next range to be added. Needs no lock. */
uint64_t ranges_next_serial(void);
/* It must overlap no other. These two are false if out of memory. */
bool ranges_add(uint64_t start, uint64_t end, uint64_t owner);
/* Cuts these addresses out of the ranges whose serial is below `before_serial`. */
bool ranges_remove(uint64_t start, uint64_t end, uint64_t before_serial, range_visitor *visit,
                   void *context);

#endif
