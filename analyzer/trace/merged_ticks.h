/* A merged tick keeps the numbers of all the ticks in it, since counters for any of them may still
 * follow. This makes it one tick, and renumbers the later ones. */
#ifndef TRACE_MERGED_TICKS_H
#define TRACE_MERGED_TICKS_H

#include "trace/reader.h"
#include "trace/source.h"

/* As validate_source, which leaves the numbers as they are in the file. */
void merged_ticks_read(struct source_file *file, uint64_t wanted, record_visitor *visit,
                       void *context);

/* One of the record's counters, as it would be in the tick and epoch of the merged tick's peak. */
struct hl_counter merged_ticks_counter(const struct merged_ticks_record *merged,
                                       const struct counts_record *counts, uint32_t index);

#endif
