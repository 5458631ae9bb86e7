/* The last few MiB of chunks that this process inflated. A capture is read several times over, by
 * its survey, its pass and the storing of its symbols, and most captures fit. Any thread may call.
 */
#ifndef TRACE_CHUNK_CACHE_H
#define TRACE_CHUNK_CACHE_H

#include "trace/chunk_reader.h"

/* False if it is not there; else `raw` gets the header's `raw_bytes`. */
bool chunk_cache_get(const struct chunk_cursor *chunk, uint8_t *raw);
void chunk_cache_put(const struct chunk_cursor *chunk, const uint8_t *raw);

#endif
