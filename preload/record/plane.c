#include "record/plane.h"

#include "stream/live_file.h"
#include "sys/kernel.h"
#include "sys/memory.h"

enum { ROOT_SLOTS = 1 << PLANE_ROOT_BITS, BRANCH_SLOTS = 1 << PLANE_BRANCH_BITS };

static size_t leaf_bytes(unsigned granule_bits)
{
    return round_up(sizeof(uint64_t) << (PLANE_LEAF_BITS - granule_bits), PAGE_BYTES);
}

bool plane_start(struct plane *plane)
{
    plane->root = memory_keep(ROOT_SLOTS * sizeof *plane->root);
    return plane->root;
}

static void *fill(void **slot, size_t bytes)
{
    if (LOAD(*slot))
        return *slot;
    void *memory = memory_map(bytes);
    if (!memory)
        recording_fail_with(ENOMEM);
    else if (!COMPARE_AND_SET(*slot, NULL, memory))
        memory_unmap(memory, bytes);
    return LOAD(*slot);
}

uint64_t *plane_add(struct plane *plane, uintptr_t address, unsigned granule_bits)
{
    uintptr_t leaf = address >> PLANE_LEAF_BITS;
    void **branch = fill((void **)&plane->root[leaf / BRANCH_SLOTS % ROOT_SLOTS],
                         BRANCH_SLOTS * sizeof *branch);
    if (branch)
        fill(&branch[leaf % BRANCH_SLOTS], leaf_bytes(granule_bits));
    return plane_find(plane, address, granule_bits);
}

static uint64_t sum_over_leaves(const struct plane *plane, size_t bytes,
                                uint64_t (*visit)(uint64_t **leaf, size_t bytes))
{
    uint64_t sum = 0;
    for (size_t i = 0; plane->root && i < ROOT_SLOTS; i++)
        for (size_t j = 0; plane->root[i] && j < BRANCH_SLOTS; j++)
            sum += plane->root[i][j] ? visit(&plane->root[i][j], bytes) : 0;
    return sum;
}

static uint64_t release_leaf(uint64_t **leaf, size_t bytes)
{
    memory_unmap(EXCHANGE(*leaf, NULL), bytes);
    return bytes;
}

void plane_release(struct plane *plane, unsigned granule_bits)
{
    sum_over_leaves(plane, leaf_bytes(granule_bits), release_leaf);
}

static uint64_t measure_leaf(uint64_t **leaf, size_t bytes)
{
    uint64_t resident_bytes = 0;
    uint8_t pages[1024] = {0};
    for (size_t done = 0; done < bytes; done += sizeof pages * PAGE_BYTES) {
        size_t count = min_u64(sizeof pages, (bytes - done) / PAGE_BYTES);
        if (SYSCALL(mincore, (uint8_t *)*leaf + done, count * PAGE_BYTES, pages) == 0)
            for (size_t i = 0; i < count; i++)
                resident_bytes += (pages[i] & 1U) * PAGE_BYTES;
    }
    return resident_bytes;
}

uint64_t plane_resident_bytes(const struct plane *plane, unsigned granule_bits)
{
    return sum_over_leaves(plane, leaf_bytes(granule_bits), measure_leaf);
}
