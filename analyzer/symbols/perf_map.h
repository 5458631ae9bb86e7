/* The names that a JIT compiler gave its code, in lines of START SIZE NAME. */
#ifndef SYMBOLS_PERF_MAP_H
#define SYMBOLS_PERF_MAP_H

#include "symbols/string_pool.h"
#include "symbols/symbols.h"

/* Null if the file cannot be read. Lines of any other form are passed over. */
struct perf_map *perf_map_open(const char *path);
void perf_map_close(struct perf_map *map);

/* Addresses are reused, so this goes by the map as it was when it had `map_bytes`, and failing that
 * by the next line for the address. The function is null if there is none. */
struct source_frame perf_map_find(const struct perf_map *map, struct string_pool *pool,
                                  uint64_t address, uint64_t map_bytes);
/* False if the visitor stopped. */
bool perf_map_each_function(const struct perf_map *map, struct string_pool *pool,
                            name_visitor *visit, void *context);
size_t perf_map_count(const struct perf_map *map);

#endif
