#include "record/shadow.h"

#include "sys/kernel.h"

enum { LARGE_BYTES = 1 << SHADOW_LARGE_BITS, GLIBC_CHUNK_IS_MAPPED = 2 };

PER_IMAGE struct shadow shadow;

bool shadow_start(bool allocator_packs_blocks)
{
    shadow.fine_below_bytes = allocator_packs_blocks ? SHADOW_GRANULE_BYTES : 0;
    return sparse_start(&shadow.blocks) && sparse_start(&shadow.large) &&
           (!allocator_packs_blocks || sparse_start(&shadow.fine));
}

static uint64_t *size_word(uintptr_t address)
{
    return sparse_find(&shadow.blocks, address + SHADOW_GRANULE_BYTES, HL_SHADOW_GRANULE_BITS);
}

static struct block read_block(const uint64_t *word, uintptr_t address)
{
    uint64_t entry = word ? *word : 0, field = entry & HL_SHADOW_SIZE_MASK;
    if (field == HL_SHADOW_SIZE_MASK && size_word(address))
        return (struct block){entry, *size_word(address) >> HL_SHADOW_SIZE_BITS};
    return field ? (struct block){entry, field - 1} : (struct block){0};
}

static struct block take_block(uint64_t *word, uintptr_t address)
{
    struct block block = read_block(word, address);
    if (block.entry && block.bytes + 1 >= HL_SHADOW_SIZE_MASK)
        *size_word(address) = 0;
    if (block.entry)
        *word = 0;
    return block;
}

static void mark_large_block(uintptr_t address, uint64_t bytes, uintptr_t value)
{
    for (uintptr_t mark = round_up(address, LARGE_BYTES); mark < address + bytes;
         mark += LARGE_BYTES) {
        uint64_t *word = sparse_place(&shadow.large, mark, SHADOW_LARGE_BITS);
        if (!word)
            return;
        *word = value;
    }
}

struct block shadow_put_unusual(uintptr_t address, uint64_t entry, uint64_t bytes)
{
    uint64_t *word = bytes < shadow.fine_below_bytes
                         ? sparse_place(&shadow.fine, address, HL_SHADOW_FINE_BITS)
                         : sparse_place(&shadow.blocks, address, HL_SHADOW_GRANULE_BITS);
    if (!word)
        return (struct block){0};
    uint64_t before = arch_read_to_write(word);
    struct block missed = before ? take_block(word, address) : (struct block){0};
    if (bytes + 1 >= HL_SHADOW_SIZE_MASK) {
        if (!sparse_place(&shadow.blocks, address + SHADOW_GRANULE_BYTES, HL_SHADOW_GRANULE_BITS))
            return missed;
        *size_word(address) = bytes << HL_SHADOW_SIZE_BITS;
        if (bytes >= LARGE_BYTES)
            mark_large_block(address, bytes, address);
    }
    *word = entry | min_u64(bytes + 1, HL_SHADOW_SIZE_MASK);
    return missed;
}

static uint64_t *word_of_block(uintptr_t address)
{
    uint64_t *word = sparse_find(&shadow.blocks, address, HL_SHADOW_GRANULE_BITS);
    uint64_t entry = word ? *word : 0;
    if (entry & HL_SHADOW_SIZE_MASK && (entry & HL_SHADOW_PLACE_MASK) == shadow_place_bits(address))
        return word;
    return shadow.fine_below_bytes ? sparse_find(&shadow.fine, address, HL_SHADOW_FINE_BITS) : NULL;
}

/* By glibc's chunk header. A layer over glibc may map blocks itself, with nothing before them. */
static bool has_own_mapping(uintptr_t address)
{
    const size_t *header = (const size_t *)address - 1;
    return (address % PAGE_BYTES == 0 && !address_is_readable((uintptr_t)header)) ||
           *header & GLIBC_CHUNK_IS_MAPPED;
}

struct block shadow_take_unusual(uintptr_t address)
{
    struct block block = take_block(word_of_block(address), address);
    /* Whatever is mapped there next is not the heap's. */
    if (block.bytes >= LARGE_BYTES && !shadow.fine_below_bytes && has_own_mapping(address))
        mark_large_block(address, block.bytes, 0);
    return block;
}

uint64_t shadow_peek(uintptr_t address)
{
    const uint64_t *word = word_of_block(address);
    return word ? *word : 0;
}

static bool block_covers(uintptr_t start, uintptr_t address)
{
    return address - start < read_block(word_of_block(start), start).bytes;
}

bool shadow_large_block_covers(uintptr_t mark, uint64_t bytes)
{
    const uint64_t *word = sparse_find(&shadow.large, mark, SHADOW_LARGE_BITS);
    uintptr_t start = word ? *word : 0;
    return start && block_covers(start, mark + bytes - 1);
}

uintptr_t shadow_find_around(uintptr_t address)
{
    const uint64_t *mark = sparse_find(&shadow.large, address, SHADOW_LARGE_BITS);
    if (mark && *mark && block_covers(*mark, address))
        return *mark;
    uintptr_t granule = address & ~(uintptr_t)(SHADOW_GRANULE_BYTES - 1);
    for (; address - granule < LARGE_BYTES + SHADOW_GRANULE_BYTES;
         granule -= SHADOW_GRANULE_BYTES) {
        const uint64_t *word = sparse_find(&shadow.blocks, granule, HL_SHADOW_GRANULE_BITS);
        uint64_t entry = word ? *word : 0;
        if (entry & HL_SHADOW_SIZE_MASK) {
            uintptr_t start = granule + hl_shadow_place(entry);
            return block_covers(start, address) ? start : 0;
        }
    }
    return 0;
}

void shadow_release(void)
{
    sparse_release(&shadow.blocks, HL_SHADOW_GRANULE_BITS);
    sparse_release(&shadow.fine, HL_SHADOW_FINE_BITS);
    sparse_release(&shadow.large, SHADOW_LARGE_BITS);
}
