#include "run/inspect/pages.h"

#include "base/file_io.h"

#include <sys/ioctl.h>
#include <sys/param.h>

enum { PAGES_AT_ONCE = 2048, BYTES_AT_ONCE = 256 * 1024, CARRIED_BYTES = 8 };

/* Linux 6.7's struct pm_scan_arg, which older headers lack. */
struct scan {
    uint64_t size, flags, start, end, walk_end, found, found_count, most_pages;
    uint64_t inverted, all_of, any_of, returned;
};
#define SCAN_PAGES _IOWR('f', 16, struct scan)
enum { SCAN_RESIDENT = 1 << 3, SCAN_SWAPPED = 1 << 4, SCAN_ZERO = 1 << 5 };

struct scanned_run {
    uint64_t start, end, kinds;
};

/* Moves the start to the first page that is there. False if the kernel cannot. */
static bool skip_empty(const struct subject *subject, struct extent *extent)
{
    struct scanned_run found = {0};
    struct scan scan = {.size = sizeof scan,
                        .start = extent->start,
                        .end = extent->end,
                        .found = (uintptr_t)&found,
                        .found_count = 1,
                        .most_pages = 1,
                        .any_of = SCAN_RESIDENT | SCAN_SWAPPED,
                        .returned = SCAN_RESIDENT | SCAN_SWAPPED};
    int count = ioctl(subject->pagemap, SCAN_PAGES, &scan);
    if (count >= 0)
        extent->start = count ? found.start : extent->end;
    return count >= 0;
}

bool pages_drop_zero(const struct subject *subject, struct extent extent, uint64_t *states)
{
    struct scanned_run found[PAGES_AT_ONCE / 2];
    struct scan scan = {.size = sizeof scan,
                        .start = extent.start,
                        .end = extent.end,
                        .found = (uintptr_t)found,
                        .found_count = COUNT_OF(found),
                        .all_of = SCAN_ZERO,
                        .returned = SCAN_ZERO};
    int count = ioctl(subject->pagemap, SCAN_PAGES, &scan);
    for (int i = 0; i < count; i++)
        memset(states + (found[i].start - extent.start) / subject->page_bytes, 0,
               (found[i].end - found[i].start) / subject->page_bytes * sizeof *states);
    return count >= 0;
}

bool pages_visit(const struct subject *subject, struct extent extent, uint64_t most_empty_bytes,
                 page_visitor *visit, void *context)
{
    uint64_t states[PAGES_AT_ONCE], page_bytes = subject->page_bytes;
    for (uint64_t empty_bytes = 0; extent.start < extent.end && empty_bytes < most_empty_bytes;) {
        size_t count = MIN(howmany(extent.end - extent.start, page_bytes), PAGES_AT_ONCE);
        subject_give_way(subject);
        if (!read_at(subject->pagemap, states, count * sizeof *states,
                     extent.start / page_bytes * sizeof *states))
            return false;
        uint64_t any = 0;
        for (size_t i = 0; i < count; i++)
            any |= states[i] & (PAGE_RESIDENT | PAGE_SWAPPED);
        if (any && !visit(context, extent.start, states, count))
            break;
        extent.start += count * page_bytes;
        if (any || extent.start >= extent.end || (!empty_bytes && skip_empty(subject, &extent)))
            empty_bytes = 0;
        else
            empty_bytes += count * page_bytes;
    }
    return true;
}

struct content_reader {
    const struct subject *subject;
    bool is_shared;
    content_visitor *visit;
    void *context;
    uint64_t visited_end;
    uint8_t *buffer;
};

static void read_run(struct content_reader *reader, uint64_t address, size_t bytes)
{
    uint8_t *content = reader->buffer + CARRIED_BYTES;
    size_t page_bytes = reader->subject->page_bytes;
    if (!subject_read(reader->subject, address, content, bytes)) {
        for (size_t offset = 0; bytes > page_bytes && offset < bytes; offset += page_bytes)
            read_run(reader, address + offset, page_bytes);
        return;
    }
    if (address != reader->visited_end)
        memset(reader->buffer, 0, CARRIED_BYTES);
    reader->visit(reader->context, address, content, bytes);
    memcpy(reader->buffer, content + bytes - CARRIED_BYTES, CARRIED_BYTES);
    reader->visited_end = address + bytes;
}

static bool may_be_written(uint64_t state, bool is_shared)
{
    return state & (PAGE_RESIDENT | PAGE_SWAPPED) && (is_shared || !(state & PAGE_OF_FILE));
}

static bool read_runs(void *context, uint64_t address, uint64_t *states, size_t count)
{
    struct content_reader *reader = context;
    size_t page_bytes = reader->subject->page_bytes;
    for (size_t first = 0, end = 0; first < count; first = MAX(end, first + 1)) {
        for (end = first; end < count && (end - first) * page_bytes < BYTES_AT_ONCE &&
                          may_be_written(states[end], reader->is_shared);)
            end++;
        if (end > first)
            read_run(reader, address + first * page_bytes, (end - first) * page_bytes);
    }
    return true;
}

bool pages_read_written(const struct subject *subject, struct extent extent, bool is_shared,
                        uint64_t most_empty_bytes, content_visitor *visit, void *context)
{
    extent.start -= extent.start % subject->page_bytes;
    size_t most_bytes = MIN(roundup(extent.end - extent.start, subject->page_bytes), BYTES_AT_ONCE);
    struct content_reader reader = {subject, is_shared, visit, context,
                                    .buffer = xreallocarray(NULL, 1, CARRIED_BYTES + most_bytes)};
    bool read = pages_visit(subject, extent, most_empty_bytes, read_runs, &reader);
    free(reader.buffer);
    return read;
}
