/* Leads from an address deep inside a large block to its start. A block leaves its start at every
 * 64 KiB mark that it covers, or once for a whole leaf of the shadow map, so that even a huge one
 * takes few writes. Marks outlast the block, and then say that the memory is the allocator's. */
#ifndef RECORD_LARGE_BLOCKS_H
#define RECORD_LARGE_BLOCKS_H

#include "sys/base.h"

enum { LARGE_BLOCK_BITS = 16, LARGE_BLOCK_BYTES = 1 << LARGE_BLOCK_BITS };

/* Blocks that have covered the mark at or below an address. Either may be 0, or gone. */
struct block_starts {
    uintptr_t of_leaf, of_mark;
};

bool large_blocks_start(void);
void large_blocks_mark(uintptr_t address, uint64_t bytes);
void large_blocks_unmark(uintptr_t address, uint64_t bytes);
struct block_starts large_blocks_at(uintptr_t address);
/* As sparse_next_leaf. */
uintptr_t large_blocks_next_leaf(uintptr_t address);
void large_blocks_release(void);

#endif
