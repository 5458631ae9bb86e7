#include "sys/own_mappings.h"

#include "sys/kernel.h"

#include <string.h>

enum { PAGES_AT_ONCE = 512 };

struct hl_own_table own_mappings;
static PER_IMAGE int64_t empty_slots;

static struct hl_own_slot *end_of_slots(void)
{
    return own_mappings.slots + min_u64(LOAD(own_mappings.count), HL_OWN_SLOTS);
}

void own_mappings_clear(void)
{
    memset(own_mappings.slots, 0,
           (size_t)(end_of_slots() - own_mappings.slots) * sizeof *own_mappings.slots);
    own_mappings.count = 0;
}

void own_mappings_release(const void *kept)
{
    for (struct hl_own_slot *slot = own_mappings.slots; slot < end_of_slots(); slot++)
        if (slot->end && (uintptr_t)kept - slot->start >= slot->end - slot->start)
            SYSCALL(munmap, slot->start, slot->end - slot->start);
    own_mappings_clear();
}

static bool claim(struct hl_own_slot *slot, uintptr_t start, size_t bytes)
{
    if (LOAD(slot->start) || !COMPARE_AND_SET(slot->start, 0, start))
        return false;
    STORE(slot->end, start + round_up(bytes, PAGE_BYTES));
    ADD(empty_slots, -1);
    return true;
}

void own_mappings_add(uintptr_t start, size_t bytes)
{
    for (struct hl_own_slot *slot = end_of_slots();
         LOAD(empty_slots) > 0 && slot-- > own_mappings.slots;)
        if (claim(slot, start, bytes))
            return;
    for (uint64_t count = 0; (count = ADD(own_mappings.count, 1)) <= HL_OWN_SLOTS;) {
        ADD(empty_slots, 1);
        if (claim(&own_mappings.slots[count - 1], start, bytes))
            return;
    }
}

void own_mappings_remove(uintptr_t start)
{
    for (struct hl_own_slot *slot = end_of_slots(); slot-- > own_mappings.slots;) {
        if (LOAD(slot->start) == start) {
            STORE(slot->end, 0);
            STORE(slot->start, 0);
            ADD(empty_slots, 1);
            return;
        }
    }
}

uint64_t own_mappings_resident_bytes(void)
{
    uint64_t resident = 0;
    uint8_t states[PAGES_AT_ONCE] = {0};
    for (struct hl_own_slot *slot = own_mappings.slots; slot < end_of_slots(); slot++) {
        for (uint64_t at = LOAD(slot->start), end = LOAD(slot->end); at < end;
             at += PAGES_AT_ONCE * PAGE_BYTES) {
            size_t pages = min_u64((end - at) / PAGE_BYTES, PAGES_AT_ONCE);
            if (SYSCALL(mincore, at, pages * PAGE_BYTES, states) != 0)
                break;
            for (size_t i = 0; i < pages; i++)
                resident += states[i] & 1;
        }
    }
    return resident * PAGE_BYTES;
}
