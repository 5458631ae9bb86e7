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
/* Takes a fresh page's first cell, and gives the pool the rest. Null if the page is. */
void *pool_take_from_page(struct pool *pool, uint8_t *page);
void pool_give(struct pool *pool, void *cell);

enum { POOL_POCKET_CELLS = 32 };

/* A few cells of any pools that one thread keeps at hand, since a pool's head is a cache line that
 * all its users fight over. A zeroed one is empty, and a null one is passed over. */
struct pocket {
    uint32_t count;
    void *cells[POOL_POCKET_CELLS];
};

HOT_INLINE void *pocket_take(struct pocket *pocket, struct pool *pool)
{
    return pocket && pocket->count ? pocket->cells[--pocket->count] : pool_take(pool);
}

HOT_INLINE void pocket_give(struct pocket *pocket, struct pool *pool, void *cell)
{
    if (!pocket || pocket->count == POOL_POCKET_CELLS) {
        pool_give(pool, cell);
        return;
    }
    pocket->cells[pocket->count] = cell;
    SIGNAL_FENCE();
    pocket->count++;
}

#endif
