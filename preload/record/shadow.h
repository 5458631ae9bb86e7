/* What is known of each live block, indexed by its address. An entry is written after the real
 * malloc and taken before the real free, so only the block's owner ever changes it. */
#ifndef RECORD_SHADOW_H
#define RECORD_SHADOW_H

#include "record/sparse_array.h"

/* heaplock/format/layout.h has an entry's fields. */
enum {
    SHADOW_GRANULE_BYTES = 1 << HL_SHADOW_GRANULE_BITS,
    SHADOW_ROUNDED_UP = 1 << HL_SHADOW_SIZE_BITS,
    SHADOW_MOST_PLAIN_BYTES = HL_SHADOW_SIZE_MASK - 2, /* a larger size takes a second word */
};

struct block {
    uint64_t entry; /* 0 if the block is not recorded */
    uint64_t bytes;
};

extern INTERNAL struct shadow {
    struct sparse_array blocks;
    struct sparse_array fine; /* blocks smaller than a granule, if the allocator packs them */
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

/* Whether the block's entry is just this word, from shadow_approach, and replaces none. */
HOT_INLINE bool shadow_is_vacant(uint64_t *word, uint64_t bytes)
{
    return LIKELY(word) && LIKELY(bytes >= shadow.fine_below_bytes) &&
           LIKELY(bytes <= SHADOW_MOST_PLAIN_BYTES) && LIKELY(!arch_read_to_write(word));
}

/* `owner` is the context and node, and the sampler's bit. */
HOT_INLINE void shadow_fill(uint64_t *vacant, uintptr_t address, uint64_t owner, uint64_t bytes)
{
    *vacant = (owner | shadow_place_bits(address)) + bytes + 1;
}

HOT_INLINE uint64_t shadow_with_hint(uint64_t owner, uint64_t hint)
{
    return LIKELY(!(owner >> HL_SHADOW_HINT_SHIFT))
               ? owner | (hint | 1 << HL_SHADOW_HINT_BITS) << HL_SHADOW_HINT_SHIFT
               : owner;
}

HOT_INLINE bool shadow_has_hint(uint64_t entry)
{
    return entry >> 63;
}

HOT_INLINE uint32_t shadow_hint(uint64_t entry)
{
    return entry << 1 >> (HL_SHADOW_HINT_SHIFT + 1);
}

/* `word` may be null. Returns the block that was still recorded there, if its free was missed. */
HOT_INLINE struct block shadow_put(uint64_t *word, uintptr_t address, uint64_t owner,
                                   uint64_t bytes)
{
    if (UNLIKELY(!shadow_is_vacant(word, bytes)))
        return shadow_put_unusual(address, owner | shadow_place_bits(address), bytes);
    shadow_fill(word, address, owner, bytes);
    return (struct block){0};
}

/* Over SHADOW_MOST_PLAIN_BYTES unless this entry alone describes the block at this address. */
HOT_INLINE uint64_t shadow_plain_bytes(uint64_t entry, uintptr_t address)
{
    return ((entry & (HL_SHADOW_PLACE_MASK | HL_SHADOW_SIZE_MASK)) ^ shadow_place_bits(address)) -
           1;
}

HOT_INLINE struct block shadow_take(uintptr_t address)
{
    uint64_t *word = sparse_find(&shadow.blocks, address, HL_SHADOW_GRANULE_BITS);
    if (UNLIKELY(!word || shadow_plain_bytes(*word, address) > SHADOW_MOST_PLAIN_BYTES))
        return shadow_take_unusual(address);
    struct block block = {hl_shadow_without_hint(*word), shadow_plain_bytes(*word, address)};
    *word = 0;
    return block;
}

#endif
