#include "run/inspect/regions.h"

#include "base/proc_maps.h"
#include "base/text.h"
#include "run/inspect/landmarks.h"

#include <sys/param.h>

enum { STAT_START_OF_BREAK = 47 };

struct claim {
    uint64_t start, end;
    enum region_use use;
    uint64_t owner;
};

typedef VEC(struct claim) claim_list;

static enum region_backing backing_of(const char *path, bool has_file, bool is_shared)
{
    static const char *const shared_memory[] = {"/dev/zero", "/dev/shm/", "/SYSV",
                                                "/memfd:", "[anon_shmem:"};
    if (text_starts_with(path, "/anon_hugepage"))
        return BACKED_BY_HUGE_PAGES;
    if (text_starts_with(path, "/dev/zero") && !is_shared)
        return BACKED_BY_NOTHING;
    for (size_t i = 0; i < COUNT_OF(shared_memory); i++)
        if (text_starts_with(path, shared_memory[i]))
            return BACKED_BY_SHARED_MEMORY;
    if (text_starts_with(path, "/dev/") || text_starts_with(path, "[vvar") ||
        text_starts_with(path, "[vsyscall"))
        return BACKED_BY_DEVICE;
    return has_file || text_starts_with(path, "[vdso") ? BACKED_BY_FILE : BACKED_BY_NOTHING;
}

static struct region region_of(const struct proc_mapping *mapping)
{
    return (struct region){
        .start = mapping->start,
        .end = mapping->end,
        .backing = backing_of(mapping->name, mapping->inode != 0, mapping->is_shared),
        .is_accessible = mapping->is_readable || mapping->is_writable || mapping->is_executable,
        .is_writable = mapping->is_writable,
        .is_shared = mapping->is_shared,
        .is_of_libc = text_starts_with(path_base_name(mapping->name), "libc.so"),
        .file = mapping->device << 32 ^ mapping->inode,
        .file_origin = mapping->start - mapping->offset,
        .owner = HL_OWNER_UNRECORDED};
}

static void read_maps(region_list *regions, claim_list *named, const struct subject *subject)
{
    proc_mappings mappings = proc_maps_read(subject->place.folder);
    vec_each (mapping, &mappings) {
        struct region region = region_of(mapping);
        if (region.backing == BACKED_BY_DEVICE)
            continue;
        vec_push(regions, region);
        if (text_starts_with(mapping->name, "[stack]"))
            vec_push(named, (struct claim){region.start, region.end, USE_STACK, 0});
        /* It may begin with the program's zeroed data. */
        if (text_starts_with(mapping->name, "[heap]"))
            vec_push(named, (struct claim){MAX(region.start, proc_stat_number(subject->place.folder,
                                                                              STAT_START_OF_BREAK)),
                                           region.end, USE_HEAP, 0});
    }
    proc_maps_free(&mappings);
}

static bool read_own(claim_list *claims, const struct subject *subject)
{
    uint64_t table = subject->header->layout.own_table, count = 0;
    if (!subject_read(subject, table, &count, sizeof count) || count > HL_OWN_SLOTS)
        return false;
    struct hl_own_slot *slots = xcalloc(count, sizeof *slots);
    bool read = subject_read(subject, table + offsetof(struct hl_own_table, slots), slots,
                             count * sizeof *slots);
    for (size_t i = 0; i < count; i++)
        vec_push(claims, (struct claim){slots[i].start, slots[i].end, USE_RECORDER, 0});
    free(slots);
    return read;
}

static bool read_ranges(claim_list *claims, const struct subject *subject)
{
    struct hl_range_table table;
    struct hl_range cells[HL_RANGE_FIRST_CELLS];
    if (!subject_read(subject, subject->header->layout.range_table, &table, sizeof table))
        return false;
    uint64_t done = 0;
    for (size_t chunk = 0; chunk < HL_RANGE_CHUNKS && table.chunks[chunk]; chunk++) {
        for (size_t batch = 0; batch < 1U << chunk && done < table.cells;
             batch++, done += COUNT_OF(cells)) {
            if (!subject_read(subject, table.chunks[chunk] + batch * sizeof cells, cells,
                              sizeof cells))
                return false;
            for (const struct hl_range *range = cells; range < cells + COUNT_OF(cells); range++)
                if (range->end)
                    vec_push(
                        claims,
                        (struct claim){range->start, range->end,
                                       range->owner == HL_OWNER_ALLOCATOR ? USE_HEAP : USE_MAPPING,
                                       hl_range_owner(&table, range)});
        }
    }
    return true;
}

static int compare_claims(const void *left, const void *right)
{
    const struct claim *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* sbrk deals in bytes. A page that the program has any of is the program's. */
static void round_claims(claim_list *claims, uint64_t page_bytes)
{
    size_t kept = 0;
    vec_each (claim, claims) {
        if (!claim->start || claim->start >= claim->end)
            continue;
        claim->start = claim->use == USE_HEAP ? roundup(claim->start, page_bytes)
                                              : claim->start / page_bytes * page_bytes;
        claim->end = claim->use == USE_HEAP ? claim->end / page_bytes * page_bytes
                                            : roundup(claim->end, page_bytes);
        claims->items[kept++] = *claim;
    }
    claims->count = kept;
    vec_sort(claims, compare_claims);
}

static void split_off(region_list *out, struct region *rest, uint64_t end, enum region_use use,
                      uint64_t owner)
{
    struct region piece = *rest;
    piece.end = MIN(end, rest->end);
    piece.use = use;
    piece.owner = owner;
    if (piece.start < piece.end) {
        vec_push(out, piece);
        rest->start = piece.end;
    }
}

/* Gives the claims whatever has no use yet, and frees them. */
static void grant(region_list *regions, claim_list *claims, uint64_t page_bytes)
{
    region_list out = {0};
    round_claims(claims, page_bytes);
    size_t next = 0;
    vec_each (region, regions) {
        while (region->use == USE_UNKNOWN && next < claims->count &&
               claims->items[next].start < region->end) {
            const struct claim *claim = &claims->items[next];
            split_off(&out, region, claim->start, USE_UNKNOWN, HL_OWNER_UNRECORDED);
            split_off(&out, region, claim->end, claim->use, claim->owner);
            if (claim->end > region->end)
                break;
            next++;
        }
        split_off(&out, region, region->end, region->use, region->owner);
    }
    vec_free(regions);
    vec_free(claims);
    *regions = out;
}

static bool is_zeroed_data(const region_list *before, const struct region *region)
{
    const struct region *last = before->count ? &before->items[before->count - 1] : NULL;
    return last && last->end == region->start && last->use == USE_MODULE &&
           last->backing == BACKED_BY_FILE && last->is_writable && region->is_writable;
}

static void settle_rest(region_list *regions, const struct subject *subject)
{
    region_list out = {0};
    vec_each (region, regions) {
        if (region->use == USE_UNKNOWN && region->backing == BACKED_BY_SHARED_MEMORY)
            region->use = USE_MAPPING;
        else if (region->use == USE_UNKNOWN && region->backing == BACKED_BY_FILE)
            region->use = USE_MODULE;
        if (region->use != USE_UNKNOWN || !region->is_writable) {
            vec_push(&out, *region);
            continue;
        }
        size_t first = out.count;
        bool follows_module = is_zeroed_data(&out, region);
        landmarks_divide(&out, *region, subject);
        if (follows_module && out.items[first].use == USE_UNKNOWN)
            out.items[first].use = USE_MODULE;
    }
    vec_free(regions);
    *regions = out;
}

bool regions_read(region_list *regions, const struct subject *subject)
{
    claim_list own = {0}, ranges = {0}, named = {0};
    *regions = (region_list){0};
    read_maps(regions, &named, subject);
    bool read = read_own(&own, subject) && read_ranges(&ranges, subject);
    grant(regions, &own, subject->page_bytes);
    grant(regions, &ranges, subject->page_bytes);
    grant(regions, &named, subject->page_bytes);
    settle_rest(regions, subject);
    return read && regions->count;
}

static int compare_address(const void *address, const void *item)
{
    const struct region *region = item;
    return (*(const uint64_t *)address >= region->end) -
           (*(const uint64_t *)address < region->start);
}

const struct region *region_at(const region_list *regions, uint64_t address)
{
    return bsearch(&address, regions->items, regions->count, sizeof *regions->items,
                   compare_address);
}
