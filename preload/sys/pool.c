#include "sys/pool.h"

#include "sys/memory.h"

/* An address, less the bits that alignment makes zero. */
enum { NUMBER_BITS = ARCH_ADDRESS_BITS - __builtin_ctz(POOL_CELL_BYTES) };

static void **cell_of(uint64_t head)
{
    return (void **)((head & ((UINT64_C(1) << NUMBER_BITS) - 1)) * POOL_CELL_BYTES);
}

static bool replace_head(struct pool *pool, uint64_t head, const void *cell)
{
    uint64_t changes = (head >> NUMBER_BITS) + 1;
    return COMPARE_AND_SET(pool->head, head,
                           changes << NUMBER_BITS | ((uintptr_t)cell / POOL_CELL_BYTES &
                                                     ((UINT64_C(1) << NUMBER_BITS) - 1)));
}

void *pool_take_from_page(struct pool *pool, uint8_t *page)
{
    if (!page)
        return NULL;
    memory_note_resident(PAGE_BYTES);
    for (size_t offset = POOL_CELL_BYTES; offset < PAGE_BYTES; offset += POOL_CELL_BYTES)
        pool_give(pool, page + offset);
    return page;
}

/* Cells are never unmapped, so reading the link of one that was taken meanwhile does no harm. */
void *pool_take_given(struct pool *pool)
{
    for (;;) {
        uint64_t head = LOAD(pool->head);
        if (!cell_of(head) || replace_head(pool, head, LOAD(*cell_of(head))))
            return cell_of(head);
    }
}

void *pool_take(struct pool *pool)
{
    return pool_take_given(pool) ?: pool_take_from_page(pool, memory_take_pages(PAGE_BYTES));
}

void pool_give(struct pool *pool, void *cell)
{
    uint64_t head = 0;
    do
        STORE(*(void **)cell, cell_of(head = LOAD(pool->head)));
    while (!replace_head(pool, head, cell));
}
