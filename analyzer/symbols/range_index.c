#include "symbols/range_index.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

/* A radix sort: stable, and several times faster than qsort on a large symbol table. */
static void sort_by_start(range_index *index)
{
    uint64_t varying = 0;
    vec_each (range, index)
        varying |= range->start ^ index->items[0].start;
    struct range *spare = xreallocarray(NULL, index->count, sizeof *spare);
    for (unsigned shift = 0; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
        uint32_t places[DIGITS + 1] = {0};
        vec_each (range, index)
            places[(range->start >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            places[digit] += places[digit - 1];
        vec_each (range, index)
            spare[places[(range->start >> shift) % DIGITS]++] = *range;
        struct range *sorted = spare;
        spare = index->items;
        index->items = sorted;
    }
    index->capacity = index->count;
    free(spare);
}

/* Takes and returns 1 + a place, or 0 for none. */
static uint32_t last_ending_after(const range_index *index, uint32_t from, uint64_t address)
{
    while (from && index->items[from - 1].end <= address)
        from = index->items[from - 1].previous;
    return from;
}

void range_index_link(range_index *index)
{
    for (uint32_t i = 0; i < index->count; i++)
        index->items[i].previous = last_ending_after(index, i, index->items[i].end);
}

void range_index_sort(range_index *index)
{
    if (index->count)
        sort_by_start(index);
    range_index_link(index);
}

const struct range *range_index_find(const range_index *index, uint64_t address)
{
    uint32_t low = 0, high = (uint32_t)index->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (index->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    uint32_t found = last_ending_after(index, low, address);
    return found ? &index->items[found - 1] : NULL;
}
