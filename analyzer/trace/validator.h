/* Turns a file's chunks into records that keep the promises in reader.h. */
#ifndef TRACE_VALIDATOR_H
#define TRACE_VALIDATOR_H

#include "trace/reader.h"
#include "trace/source.h"

/* Reads an open image or events file. Damage is noted in `file`. Ticks keep the numbers that they
 * have in the file: see merged_ticks.h. */
void validate_source(struct source_file *file, uint64_t wanted, record_visitor *visit,
                     void *context);

#endif
