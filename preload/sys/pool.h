/* Small cells that any thread takes and gives back without a lock. A zeroed pool is empty. */
#ifndef SYS_POOL_H
#define SYS_POOL_H

#include "sys/base.h"

enum { POOL_CELL_BYTES = 64 };

struct pool {
    uint64_t head; /* the first free cell, and a count that tells a cell from its later return */
};

/* Not zeroed. Null if out of memory. */
void *pool_take(struct pool *pool);
/* The same, but null unless one has been given. */
void *pool_take_given(struct pool *pool);
void pool_give(struct pool *pool, void *cell);

#endif
