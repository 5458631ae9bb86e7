#include "sys/memory.h"

#include "sys/kernel.h"
#include "sys/own_mappings.h"

#include <sys/mman.h>

enum {
    ARENA_BYTES = 256 * KIB,
    CROWD_STOCK_BYTES = 128 * MIB,
    HEADROOM_BYTES = 16 * MIB,
};

static PER_IMAGE struct {
    uint8_t *next;
    size_t left_bytes;
    int64_t resident_bytes;
    bool limit_known, limited;
} arena;

static PER_IMAGE struct {
    uint8_t *start;
    size_t used_bytes;
    bool wanted;
} stock;

/* Under RLIMIT_AS the last of the address space belongs to the target. */
static bool leaves_headroom(size_t bytes)
{
    if (!arena.limit_known || bytes >= MIB) {
        arena.limited = resource_limit(RLIMIT_AS) != RLIM_INFINITY;
        arena.limit_known = true;
    }
    if (!arena.limited)
        return true;
    bytes += HEADROOM_BYTES;
    long trial = SYSCALL(mmap, 0, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (trial >= 0)
        SYSCALL(munmap, trial, bytes);
    return trial >= 0;
}

void *memory_map_plain(size_t bytes)
{
    if (!leaves_headroom(bytes))
        return NULL;
    long memory = SYSCALL(mmap, 0, bytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    return memory < 0 ? NULL : (void *)memory;
}

void *memory_map(size_t bytes)
{
    void *memory = memory_map_plain(bytes);
    if (!memory)
        return NULL;
    SYSCALL(madvise, memory, bytes, MADV_DONTFORK);
    if (bytes >= 2 * MIB)
        SYSCALL(madvise, memory, bytes, MADV_NOHUGEPAGE); /* large tables here are sparse */
    own_mappings_add((uintptr_t)memory, bytes);
    return memory;
}

void memory_unmap(void *memory, size_t bytes)
{
    own_mappings_remove((uintptr_t)memory);
    SYSCALL(munmap, memory, bytes);
}

void *memory_map_once(void **place, size_t bytes)
{
    void *fresh = LOAD(*place) ? NULL : memory_map(bytes);
    if (fresh && !COMPARE_AND_SET(*place, NULL, fresh))
        memory_unmap(fresh, bytes);
    return LOAD(*place);
}

void memory_discard(void *memory, size_t bytes)
{
    SYSCALL(madvise, memory, bytes, MADV_DONTNEED);
}

void memory_expect_crowd(void)
{
    if (!EXCHANGE(stock.wanted, true) && resource_limit(RLIMIT_AS) == RLIM_INFINITY)
        STORE(stock.start, memory_map(CROWD_STOCK_BYTES));
}

void *memory_take_pages(size_t bytes)
{
    bytes = round_up(bytes, PAGE_BYTES);
    uint8_t *start = LOAD(stock.start);
    size_t end = start ? ADD(stock.used_bytes, bytes) : SIZE_MAX;
    return end <= CROWD_STOCK_BYTES ? start + end - bytes : memory_map(bytes);
}

void *memory_keep(size_t bytes)
{
    bytes = round_up(bytes, 64);
    if (bytes > arena.left_bytes) {
        size_t wanted = max_u64(bytes, ARENA_BYTES);
        uint8_t *fresh = memory_map(wanted);
        if (!fresh)
            return NULL;
        arena.next = fresh;
        arena.left_bytes = wanted;
    }
    arena.next += bytes;
    arena.left_bytes -= bytes;
    memory_note_resident((int64_t)bytes);
    return arena.next - bytes;
}

void memory_note_resident(int64_t change_bytes)
{
    ADD(arena.resident_bytes, change_bytes);
}

uint64_t memory_resident_bytes(void)
{
    int64_t bytes = LOAD(arena.resident_bytes);
    return bytes > 0 ? (uint64_t)bytes : 0;
}

void memory_populate(void *memory, size_t bytes)
{
    SYSCALL(madvise, memory, bytes, MADV_POPULATE_WRITE);
    memory_note_resident((int64_t)bytes);
}
