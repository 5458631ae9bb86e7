/* What is known of each live block, indexed by its address. An entry is written after the real
 * malloc and taken before the real free, so only the block's owner ever changes it. */
#ifndef RECORD_SHADOW_H
#define RECORD_SHADOW_H

#include "record/sparse_array.h"

/* heaplock/format/layout.h has an entry's fields. */
enum {
    SHADOW_GRANULE_BYTES = 1 << HL_SHADOW_GRANULE_BITS,
    SHADOW_LARGE_BITS = 16,
    SHADOW_ROUNDED_UP = 1 << HL_SHADOW_SIZE_BITS,
};

struct block {
    uint64_t entry; /* 0 if the block is not recorded */
    uint64_t bytes;
};

extern INTERNAL struct shadow {
    struct sparse_array blocks;
    struct sparse_array fine;  /* blocks smaller than a granule, if the allocator packs them */
    struct sparse_array large; /* at each 64 KiB mark, the start of a block that has covered it */
    uint64_t fine_below_bytes;
} shadow;

bool shadow_start(bool allocator_packs_blocks);
struct block shadow_put_unusual(uintptr_t address, uint64_t entry, uint64_t bytes);
struct block shadow_take_unusual(uintptr_t address);

/* The start of the recorded block around an address, or 0. */
uintptr_t shadow_find_around(uintptr_t address);
/* The entry of the block that starts at an address, or 0. */
uint64_t shadow_peek(uintptr_t address);
/* Whether one live block covers all these bytes, which begin at a 64 KiB mark. */
bool shadow_large_block_covers(uintptr_t mark, uint64_t bytes);
void shadow_release(void);

HOT_INLINE uint64_t shadow_place_bits(uintptr_t address)
{
    return address << (HL_SHADOW_PLACE_SHIFT - HL_SHADOW_FINE_BITS) & HL_SHADOW_PLACE_MASK;
}

/* Starts fetching a block's word, so that the wait passes while the stack is found. May be null. */
HOT_INLINE uint64_t *shadow_approach(uintptr_t address)
{
    uint64_t *word = sparse_find(&shadow.blocks, address, HL_SHADOW_GRANULE_BITS);
    __builtin_prefetch(word, 1);
    return word;
}

/* `word` is from shadow_approach, or null. `owner` is the context and node, and the sampler's bit.
 * Returns the block that was still recorded there, if its free was missed. */
HOT_INLINE struct block shadow_put(uint64_t *word, uintptr_t address, uint64_t owner,
                                   uint64_t bytes)
{
    uint64_t entry = owner | shadow_place_bits(address);
    if (LIKELY(word && bytes >= shadow.fine_below_bytes && bytes + 1 < HL_SHADOW_SIZE_MASK &&
               !arch_read_to_write(word))) {
        *word = entry | (bytes + 1);
        return (struct block){0};
    }
    return shadow_put_unusual(address, entry, bytes);
}

HOT_INLINE struct block shadow_take(uintptr_t address)
{
    uint64_t *word = sparse_find(&shadow.blocks, address, HL_SHADOW_GRANULE_BITS);
    if (LIKELY(word)) {
        uint64_t entry = *word, bytes = (entry & HL_SHADOW_SIZE_MASK) - 1;
        if (LIKELY(bytes + 1 < HL_SHADOW_SIZE_MASK && bytes != UINT64_MAX &&
                   (entry & HL_SHADOW_PLACE_MASK) == shadow_place_bits(address))) {
            *word = 0;
            return (struct block){entry, bytes};
        }
    }
    return shadow_take_unusual(address);
}

#endif
