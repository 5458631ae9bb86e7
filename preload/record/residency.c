#include "record/residency.h"

#include "record/large_blocks.h"
#include "record/peak.h"
#include "record/shadow.h"
#include "sys/clock.h"
#include "sys/kernel.h"
#include "sys/memory.h"
#include "sys/options.h"

#include <string.h>

/* The address space is looked at a leaf of the shadow map at a time, and in cells within that. */
enum {
    LEAF_BYTES = 1 << HL_SPARSE_LEAF_BITS,
    CELLS = LEAF_BYTES / RESIDENCY_CELL_BYTES,
    UNRECORDED_FRACTION = 10, /* of the heap, past which nothing is said of it */
    LEAST_SAMPLES = 100,      /* likewise; this many give the live bytes within a fifth */
    SAMPLES_PER_STRETCH = 4,  /* so 2% of a heap that only grows is missed */
};

#define CELL_PAGES (RESIDENCY_CELL_BYTES / PAGE_BYTES)

static PER_IMAGE struct {
    uintptr_t next_leaf;
    uint64_t heap_bytes, untouched_bytes, shadow_bytes;
} pass;
static PER_IMAGE struct unrecorded all_unrecorded;
static uint64_t inherited_bytes;

static uint8_t pages[LEAF_BYTES / LEAST_PAGE_BYTES];
static bool is_heap[CELLS];

void residency_publish(struct unrecorded *unrecorded)
{
    if (!unrecorded->bytes && !unrecorded->blocks)
        return;
    ADD(all_unrecorded.bytes, unrecorded->bytes);
    ADD(all_unrecorded.blocks, unrecorded->blocks);
    *unrecorded = (struct unrecorded){0};
}

/* An upper bound. Under sampling, most frees are not seen. */
static uint64_t unrecorded_bytes(void)
{
    int64_t blocks = LOAD(all_unrecorded.blocks);
    uint64_t most_bytes = options.sample_bytes ? UINT64_MAX
                          : blocks > 0         ? (uint64_t)blocks * RESIDENCY_CELL_BYTES
                                               : 0;
    return inherited_bytes + min_u64(LOAD(all_unrecorded.bytes), most_bytes);
}

void residency_inherit(void)
{
    inherited_bytes = unrecorded_bytes() + peak_live_bytes();
}

void residency_miss_all(void)
{
    inherited_bytes = UINT64_MAX / 2;
}

/* The kernel refuses a range with a hole in it, so that is halved until it has none. */
static void read_pages(uintptr_t start, size_t count, uint8_t *states)
{
    if (SYSCALL(mincore, start, count * PAGE_BYTES, states) == 0)
        return;
    if (count <= max_u64(CELL_PAGES / 4, 1)) {
        memset(states, 0, count);
        return;
    }
    read_pages(start, count / 2, states);
    read_pages(start + count / 2 * PAGE_BYTES, count - count / 2, states + count / 2);
}

static uint64_t resident_bytes(const uint8_t *states, size_t count)
{
    size_t resident = 0;
    for (size_t i = 0; i < count; i++)
        resident += states[i] & 1;
    return resident * PAGE_BYTES;
}

/* A page of the shadow map is resident once a block has begun in what it covers. */
static void find_cells(const struct sparse_array *array, unsigned granule_bits, uintptr_t leaf)
{
    const uint64_t *words = array->root ? sparse_find(array, leaf, granule_bits) : NULL;
    if (!words)
        return;
    size_t cell_bytes = (RESIDENCY_CELL_BYTES >> granule_bits) * sizeof *words;
    size_t count = CELLS * cell_bytes / PAGE_BYTES, per_cell = max_u64(count / CELLS, 1);
    read_pages((uintptr_t)words, count, pages);
    pass.shadow_bytes += resident_bytes(pages, count);
    for (size_t cell = 0; cell < CELLS; cell++)
        is_heap[cell] |= resident_bytes(pages + cell * count / CELLS, per_cell) > 0;
}

/* A sampled block stands for the heap around it. */
static void widen_cells(void)
{
    size_t stretch = 1;
    while (stretch < CELLS &&
           stretch * RESIDENCY_CELL_BYTES / SAMPLES_PER_STRETCH < options.sample_bytes)
        stretch *= 2;
    for (size_t first = 0; stretch > 1 && first < CELLS; first += stretch)
        memset(is_heap + first, memchr(is_heap + first, true, stretch) != NULL, stretch);
}

static void measure_cells(uintptr_t start, size_t count)
{
    read_pages(start, count * CELL_PAGES, pages);
    for (size_t cell = 0; cell < count; cell++, start += RESIDENCY_CELL_BYTES) {
        uint64_t bytes = resident_bytes(pages + cell * CELL_PAGES, CELL_PAGES);
        pass.heap_bytes += bytes;
        if (bytes < RESIDENCY_CELL_BYTES && shadow_large_block_covers(start, RESIDENCY_CELL_BYTES))
            pass.untouched_bytes += RESIDENCY_CELL_BYTES - bytes;
    }
}

static void measure_leaf(uintptr_t leaf)
{
    for (size_t cell = 0; cell < CELLS; cell++) {
        struct block_starts starts = large_blocks_at(leaf + cell * RESIDENCY_CELL_BYTES);
        is_heap[cell] = starts.of_leaf || starts.of_mark;
    }
    find_cells(&shadow.blocks, HL_SHADOW_GRANULE_BITS, leaf);
    find_cells(&shadow.fine, HL_SHADOW_FINE_BITS, leaf);
    widen_cells();
    for (size_t first = 0, end = 0; first < CELLS; first = end + 1) {
        for (end = first; end < CELLS && is_heap[end];)
            end++;
        if (end > first)
            measure_cells(leaf + first * RESIDENCY_CELL_BYTES, end - first);
    }
}

static uintptr_t next_leaf(uintptr_t address)
{
    return min_u64(
        sparse_next_leaf(&shadow.blocks, address),
        min_u64(sparse_next_leaf(&shadow.fine, address), large_blocks_next_leaf(address)));
}

void residency_restart(void)
{
    memset(&pass, 0, sizeof pass);
}

bool residency_measure(uint64_t deadline_ns, struct residency *found)
{
    for (uintptr_t leaf = 0; (leaf = next_leaf(pass.next_leaf)) != UINTPTR_MAX;) {
        measure_leaf(leaf);
        pass.next_leaf = leaf + LEAF_BYTES;
        if (clock_now_ns() > deadline_ns && next_leaf(pass.next_leaf) != UINTPTR_MAX)
            return false;
    }
    uint64_t live_bytes = peak_live_bytes();
    live_bytes -= min_u64(live_bytes, pass.untouched_bytes);
    bool can_tell = unrecorded_bytes() <= pass.heap_bytes / UNRECORDED_FRACTION &&
                    options.sample_bytes <= pass.heap_bytes / LEAST_SAMPLES &&
                    options.sample_bytes <= LEAF_BYTES / SAMPLES_PER_STRETCH;
    *found = (struct residency){.heap_bytes = can_tell ? pass.heap_bytes : 0,
                                .live_bytes = can_tell ? min_u64(live_bytes, pass.heap_bytes) : 0,
                                .own_bytes = memory_resident_bytes() + pass.shadow_bytes};
    residency_restart();
    return true;
}
