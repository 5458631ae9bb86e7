#include "run/inspect/landmarks.h"

#include "run/inspect/cpu.h"
#include "run/inspect/pages.h"

#include <sys/param.h>

enum {
    ARENA_BYTES = 64 << 20, /* and each is aligned to that */
    CHUNK_IS_MAPPED = 2,
    DESCRIPTOR_ALIGNMENT_WORDS = 2,
    MOST_PAGES_TRIED = 128, /* for a header, in what may be gigabytes of something else */
};

struct search {
    const struct subject *subject;
    uint64_t end;
    size_t tries_left;
    struct region found; /* without a use until there is one */
};

static bool note_resident(void *is_resident, uint64_t address, uint64_t *states, size_t count)
{
    (void)address;
    (void)count;
    *(bool *)is_resident = states[0] & PAGE_RESIDENT;
    return false;
}

static bool is_resident(const struct subject *subject, uint64_t page)
{
    bool resident = false;
    pages_visit(subject, (struct extent){page, page + 1}, UINT64_MAX, note_resident, &resident);
    return resident;
}

/* memalign puts a second header before the aligned address: its distance, and the rest's size. */
static bool has_aligned_chunk(const struct subject *subject, uint64_t start, uint64_t bytes)
{
    uint64_t page_bytes = subject->page_bytes, words[2];
    for (uint64_t alignment = 2 * page_bytes, tried = 0; alignment < bytes; alignment *= 2) {
        uint64_t block = roundup(start + 1, alignment), lead = block - sizeof words - start;
        if (block != tried && is_resident(subject, block - page_bytes) &&
            subject_read(subject, start + lead, words, sizeof words) && words[0] == lead &&
            words[1] == bytes - lead + CHUNK_IS_MAPPED)
            return true;
        tried = block;
    }
    return false;
}

/* An arena starts with its state's address, the arena before it, its size and its writable size. A
 * large block's chunk starts with 0 and its size. */
static bool try_header(struct search *search, uint64_t address)
{
    uint64_t words[4], page_bytes = search->subject->page_bytes;
    if (!subject_read(search->subject, address, words, sizeof words))
        return false;
    uint64_t chunk_bytes = words[1] - CHUNK_IS_MAPPED;
    if (address % ARENA_BYTES == 0 && words[0] > ARENA_BYTES &&
        words[0] % ARENA_BYTES < page_bytes && words[1] % ARENA_BYTES == 0 && words[2] &&
        words[2] <= words[3] && words[3] <= ARENA_BYTES && words[3] % page_bytes == 0)
        search->found =
            (struct region){address, MIN(address + ARENA_BYTES, search->end), .use = USE_HEAP};
    else if (!words[0] && chunk_bytes && chunk_bytes % page_bytes == 0 &&
             chunk_bytes <= search->end - address)
        search->found = (struct region){address, address + chunk_bytes, .use = USE_LARGE_BLOCK};
    return search->found.use != USE_UNKNOWN;
}

static bool try_pages(void *context, uint64_t address, uint64_t *states, size_t count)
{
    struct search *search = context;
    for (size_t i = 0; i < count && search->tries_left; i++) {
        if (!(states[i] & PAGE_RESIDENT))
            continue;
        search->tries_left--;
        if (try_header(search, address + i * search->subject->page_bytes))
            return false;
    }
    return search->tries_left;
}

/* The descriptor has the start and the size of the thread's whole mapping side by side. */
static bool find_stack(struct region *stack, const struct subject *subject)
{
    uint64_t words[CPU_DESCRIPTOR_ROOM_WORDS], address = stack->end - sizeof words;
    if (!is_resident(subject, stack->end - subject->page_bytes) ||
        !subject_read(subject, address, words, sizeof words))
        return false;
    size_t at = 0;
    while (at < COUNT_OF(words) &&
           !cpu_is_descriptor(words + at, COUNT_OF(words) - at, address + at * sizeof *words))
        at += DESCRIPTOR_ALIGNMENT_WORDS;
    for (size_t i = at; i + 1 < COUNT_OF(words); i++) {
        if (words[i] && words[i] < address && words[i] % subject->page_bytes == 0 &&
            words[i] + words[i + 1] == stack->end) {
            stack->start = MAX(stack->start, words[i]);
            stack->use = USE_STACK;
            stack->descriptor = address + at * sizeof *words;
            return true;
        }
    }
    return false;
}

static void peel_stacks(region_list *out, struct region *rest, const struct subject *subject)
{
    for (struct region stack = *rest; rest->start < rest->end && find_stack(&stack, subject);
         stack = *rest) {
        vec_push(out, stack);
        rest->end = stack.start;
    }
}

static void add_gap(region_list *out, struct region gap, const struct subject *subject)
{
    peel_stacks(out, &gap, subject);
    if (gap.start < gap.end)
        vec_push(out, gap);
}

static int compare_regions(const void *left, const void *right)
{
    const struct region *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

void landmarks_divide(region_list *out, struct region region, const struct subject *subject)
{
    size_t first = out->count;
    peel_stacks(out, &region, subject);
    while (region.start < region.end) {
        struct search search = {subject, region.end, MOST_PAGES_TRIED, .found = {0}};
        if (!is_resident(subject, region.start) || !try_header(&search, region.start))
            pages_visit(subject, (struct extent){region.start, region.end}, ARENA_BYTES, try_pages,
                        &search);
        struct region gap = region, found = region;
        gap.end = search.found.use ? search.found.start : region.end;
        add_gap(out, gap, subject);
        if (!search.found.use)
            break;
        found.start = search.found.start;
        found.end = region.start = search.found.end;
        found.use = search.found.use;
        found.is_padded = found.use == USE_LARGE_BLOCK &&
                          has_aligned_chunk(subject, found.start, found.end - found.start);
        vec_push(out, found);
    }
    qsort(out->items + first, out->count - first, sizeof *out->items, compare_regions);
}
